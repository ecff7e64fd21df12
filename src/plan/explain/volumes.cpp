#include "plan/explain/facts.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "plan/explain/measurements.h"
#include "plan/explain/placement.h"
#include "plan/plan.h"
#include "plan/schedule.h"
#include "plan/steps/all.h"

namespace headrace {
namespace {

/// The rows of each step as if no filter had moved: the rows that a moved filter dropped still
/// count up to the node in which it was written. They count only through nodes that give one row
/// for each, as what another node would have made of them is not known.
class RowCounts {
 public:
  RowCounts(const Plan& plan, const Measurements& measured);

  std::uint64_t leaving(StepId step) const { return leaving_[step]; }
  /// The rows that `reader` counts as its input from the step `from`.
  std::uint64_t arriving(StepId from, StepId reader) const;
  /// The rows that filters which were moved into the node dropped there, by their author.
  const std::map<NodeId, std::uint64_t>& dropped_in(NodeId node) const { return dropped_[node]; }

 private:
  std::vector<std::uint64_t> leaving_;
  /// By a step and its reader: the rows in `leaving_` that the reader does not count.
  std::map<std::pair<StepId, StepId>, std::uint64_t> unseen_;
  std::vector<std::map<NodeId, std::uint64_t>> dropped_;
};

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

/// Where the rows that a moved filter drops would have gone.
struct DroppedPath {
  /// The steps that they would have left, from the filter's own on.
  std::vector<StepId> steps;
  bool reaches_author = false;
};

DroppedPath dropped_path(const Plan& plan, std::span<const std::vector<Reading>> readers, StepId id,
                         std::size_t filter) {
  const NodeId author = *plan.steps[id].as<Compute>()->statements[filter].moved_from;
  // The nodes whose filters run after this one, and so never tested its rows.
  std::set<NodeId> untested;
  const auto passes_all = [&](const cxl::Statement& statement) {
    if (statement.moved_from) untested.insert(*statement.moved_from);
    return statement.moved_from ||
           (statement.action != Action::Filter && statement.action != Action::Expand);
  };

  DroppedPath path;
  for (std::size_t first = filter + 1; plan.steps[id].node != author; first = 0) {
    const Step& step = plan.steps[id];
    const Compute* const compute = step.as<Compute>();
    bool passes = !untested.contains(step.node) && !changes_row_count(step);
    if (passes && compute != nullptr)
      passes = std::ranges::all_of(std::span(compute->statements).subspan(first), passes_all);
    if (passes) path.steps.push_back(id);
    if (passes && readers[id].size() == 1) {
      id = readers[id].front().step;
      continue;
    }
    const NodeId stop = plan.steps[passes && !readers[id].empty() ? readers[id][0].step : id].node;
    std::erase_if(path.steps, [&](StepId each) { return plan.steps[each].node == stop; });
    return path;
  }
  path.reaches_author = true;
  return path;
}

/// Whether the filter tests the very rows that come into the node that it runs in.
bool is_at_entry(const Plan& plan, const Step& step, std::size_t filter) {
  const auto before = std::span(step.as<Compute>()->statements).first(filter);
  return plan.steps[step.inputs[0]].node != step.node &&
         !std::ranges::contains(before, Action::Expand, &cxl::Statement::action);
}

RowCounts::RowCounts(const Plan& plan, const Measurements& measured)
    : leaving_(plan.steps.size()), dropped_(plan.nodes.size()) {
  const std::vector<std::vector<Reading>> readers = step_readers(plan, plan.schedule);
  for (const StepId id : plan.schedule) {
    const Step& step = plan.steps[id];
    leaving_[id] += measured.steps[id].rows_out;
    if (step.inputs.empty()) continue;
    for (const auto& [filter, rows] : measured.steps[id].dropped_by_moved_filter) {
      dropped_[step.node][*step.as<Compute>()->statements[filter].moved_from] += rows;
      const DroppedPath path = dropped_path(plan, readers, id, filter);
      for (const StepId passed : path.steps) leaving_[passed] += rows;
      if (path.steps.empty()) {
        if (is_at_entry(plan, step, filter)) unseen_[{step.inputs[0], id}] += rows;
      } else if (!path.reaches_author) {
        for (const Reading& reader : readers[path.steps.back()])
          unseen_[{path.steps.back(), reader.step}] += rows;
      }
    }
  }
}

std::uint64_t RowCounts::arriving(StepId from, StepId reader) const {
  const auto unseen = unseen_.find({from, reader});
  return unseen == unseen_.end() ? leaving_[from]
                                 : leaving_[from] - std::min(unseen->second, leaving_[from]);
}

bool is_within(const Plan& plan, std::optional<NodeId> node, NodeId outer) {
  while (node && node != outer) node = plan.nodes[*node].inside;
  return node.has_value();
}

/// A composition call counts all the steps of its body. Rows that several steps of a node take from
/// one step count once.
std::vector<NodeVolume> node_volumes(const PlanFacts& facts, const Measurements& measured) {
  const Plan& plan = facts.plan;
  const RowCounts rows(plan, measured);
  std::vector<NodeVolume> nodes(plan.nodes.size());
  std::vector<std::vector<StepId>> feeders(plan.nodes.size());
  for (const StepId id : plan.schedule) {
    const Step& step = plan.steps[id];
    for (std::optional<NodeId> node = step.node; node; node = plan.nodes[*node].inside) {
      nodes[*node].busy_seconds += measured.steps[id].busy_seconds;
      nodes[*node].bytes_spilled += measured.steps[id].bytes_spilled;
      nodes[*node].body.add(measured.steps[id].body);
      for (const auto& [filter, dropped] : measured.steps[id].dropped_by_moved_filter)
        nodes[*node].dropped_by_keys += step.inputs.empty() ? dropped : 0;
      for (const StepId input : step.inputs) {
        if (is_within(plan, plan.steps[input].node, *node)) continue;
        if (node != step.node && std::ranges::contains(feeders[*node], input)) continue;
        feeders[*node].push_back(input);
        nodes[*node].rows_in += rows.arriving(input, id);
      }
    }
  }
  for (std::size_t file = 0; file < plan.files.size(); ++file)
    nodes[plan.files[file].source].rows_in += measured.file_rows[file];

  for (NodeId id = 0; id < nodes.size(); ++id) {
    NodeVolume& node = nodes[id];
    node.dropped_for = rows.dropped_in(id);
    for (const PlannedNode::Port& port : plan.nodes[id].ports) {
      node.port_rows.push_back(facts.home_of(id) ? rows.leaving(port.step) : 0);
      node.rows_out += node.port_rows.back();
    }
    // A node that needs no step passes on what it gets.
    if (feeders[id].empty() && !plan.nodes[id].inputs.empty()) node.rows_in = node.rows_out;
  }
  return nodes;
}

/// As the first reader of the step that makes them got them.
PieceSizes pieces_of(const Plan& plan, const PlannedStage& stage, const Measurements& measured) {
  if (stage.steps.empty()) return {};
  const StepId reader = stage.steps.front();
  const std::vector<StepId>& inputs = plan.steps[reader].inputs;
  const auto input = std::ranges::find(inputs, stage.first());
  return measured.steps[reader].inputs[input - inputs.begin()].pieces;
}

}  // namespace

Volumes::Volumes(const PlanFacts& facts, const Measurements& measured)
    : nodes(node_volumes(facts, measured)), stages(facts.stages.size()) {
  const Plan& plan = facts.plan;
  for (const StepId id : plan.schedule) {
    FlowVolume& stage = stages[facts.graph.stage_of[id]];
    stage.seconds += measured.steps[id].seconds;
    stage.work.add(measured.steps[id].work);
    stage.bytes_spilled += measured.steps[id].bytes_spilled_meanwhile;
    const Read* read = plan.steps[id].as<Read>();
    for (std::size_t i = 0; read != nullptr && i < read->file_count; ++i)
      stage.bytes += plan.files[read->first_file + i].input.size;
  }
  for (std::size_t stage = 0; stage < stages.size(); ++stage) {
    const Placement* const placement = facts.options.placement;
    stages[stage].pieces = placement != nullptr
                               ? placement->stages[stage].measured.pieces
                               : pieces_of(plan, facts.graph.stages[stage], measured);
  }

  for (const PlannedCrossing& crossing : facts.graph.crossings) {
    const StepMeasurements& step = measured.steps[crossing.step];
    const InputMeasurements& input = step.inputs[crossing.input];
    crossings.push_back({step.busy_seconds, input.bytes, step.bytes_spilled, input.pieces});
    stages[crossing.to].bytes += input.bytes;
  }
}

}  // namespace headrace
