#include "plan/explain/row_counts.h"

#include <algorithm>
#include <set>

#include "plan/schedule.h"
#include "plan/steps/all.h"

namespace headrace {
namespace {

using Action = cxl::Statement::Action;

/// Of the steps that a filter can move past, but for a Compute.
bool changes_row_count(const Step& step) {
  return step.operation.visit(Overloaded{
      [](const Sort& sort) { return sort.top.has_value(); },
      [](const AnyOf<Join, CollectMatches, Aggregate, Distinct, Synthesize, GroupCall> auto&) {
        return true;
      },
      [](const AnyOf<Read, Write, Demand, Compute, Call, Number, Merge, Hold, Gate, Limit, Window,
                     SortWithinGroups, PickMatch, RowCap, Exchange> auto&) { return false; }});
}

/// The way that the rows which a filter drops would have gone.
struct Way {
  /// The steps that they would have left, from the filter's own on.
  std::vector<StepId> steps;
  bool reaches_author = false;
};

Way way_from(const Plan& plan, std::span<const std::vector<Reading>> readers, StepId id,
             std::size_t filter) {
  const NodeId author = *plan.steps[id].as<Compute>()->statements[filter].moved_from;
  // The nodes whose filters run after this one, and so never tested its rows.
  std::set<NodeId> untested;
  const auto passes_all = [&](const cxl::Statement& statement) {
    if (statement.moved_from) untested.insert(*statement.moved_from);
    return statement.moved_from ||
           (statement.action != Action::Filter && statement.action != Action::Expand);
  };

  Way way;
  for (std::size_t first = filter + 1; plan.steps[id].node != author; first = 0) {
    const Step& step = plan.steps[id];
    const Compute* const compute = step.as<Compute>();
    bool passes = !untested.contains(step.node) && !changes_row_count(step);
    if (passes && compute != nullptr)
      passes = std::ranges::all_of(std::span(compute->statements).subspan(first), passes_all);
    if (passes) way.steps.push_back(id);
    if (passes && readers[id].size() == 1) {
      id = readers[id].front().step;
      continue;
    }
    const NodeId stop = plan.steps[passes && !readers[id].empty() ? readers[id][0].step : id].node;
    std::erase_if(way.steps, [&](StepId each) { return plan.steps[each].node == stop; });
    return way;
  }
  way.reaches_author = true;
  return way;
}

/// Whether the filter tests the very rows that come into the node that it runs in.
bool is_at_entry(const Plan& plan, const Step& step, std::size_t filter) {
  const auto before = std::span(step.as<Compute>()->statements).first(filter);
  return plan.steps[step.inputs[0]].node != step.node &&
         !std::ranges::contains(before, Action::Expand, &cxl::Statement::action);
}

}  // namespace

RowCounts::RowCounts(const Plan& plan, const Measurements& measured)
    : leaving_(plan.steps.size()), dropped_(plan.nodes.size()) {
  const std::vector<std::vector<Reading>> readers = step_readers(plan, plan.schedule);
  for (const StepId id : plan.schedule) {
    const Step& step = plan.steps[id];
    leaving_[id] += measured.steps[id].rows_out;
    for (const auto& [filter, rows] : measured.steps[id].dropped_by_moved_filter) {
      dropped_[step.node][*step.as<Compute>()->statements[filter].moved_from] += rows;
      const Way way = way_from(plan, readers, id, filter);
      for (const StepId passed : way.steps) leaving_[passed] += rows;
      if (way.steps.empty()) {
        if (is_at_entry(plan, step, filter)) unseen_[{step.inputs[0], id}] += rows;
      } else if (!way.reaches_author) {
        for (const Reading& reader : readers[way.steps.back()])
          unseen_[{way.steps.back(), reader.step}] += rows;
      }
    }
  }
}

std::uint64_t RowCounts::arriving(StepId from, StepId reader) const {
  const auto unseen = unseen_.find({from, reader});
  return unseen == unseen_.end() ? leaving_[from]
                                 : leaving_[from] - std::min(unseen->second, leaving_[from]);
}

}  // namespace headrace
