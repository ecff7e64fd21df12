// What depends on the sequence of each step's rows. Where nothing does, joins may be reordered for
// free, and a step that blocks need not return to it.
#include <algorithm>

#include "plan/plan.h"
#include "plan/steps/all.h"

namespace headrace {
namespace {

/// Each overload gives what a step needs of the sequence of one input.
struct SequenceRules {
  using enum SequenceNeed;

  const Plan& plan;
  const Step& step;
  std::size_t input;

  SequenceNeed operator()(
      const AnyOf<Read, Demand, GroupCall, Synthesize, Gate, Limit, SortWithinGroups, Window,
                  PickMatch, CollectMatches, Exchange> auto& /*step*/) const {
    return Outputs;
  }
  SequenceNeed operator()(const AnyOf<Merge, Hold> auto& /*step*/) const { return inherited(); }
  SequenceNeed operator()(const RowCap& /*cap*/) const { return rowwise(); }

  SequenceNeed operator()(const Call& call) const {
    return call.pure || step.properties.sequence == Waived ? rowwise() : Outputs;
  }

  SequenceNeed operator()(const Compute& compute) const {
    const bool logs = std::ranges::any_of(
        compute.statements, [](const cxl::Statement& each) { return cxl::logs(each); });
    return logs && step.properties.sequence != Waived ? Outputs : rowwise();
  }

  SequenceNeed operator()(const Write& write) const {
    const bool is_waived =
        write.any_row_order && write.partition_keys.empty() && !write.split && !may_widen(step);
    return is_waived ? Waived : Outputs;
  }

  SequenceNeed operator()(const Number& number) const {
    return step.wanted.contains(number.position) ? Outputs : inherited();
  }

  /// Only ties show the sequence in which rows came.
  SequenceNeed operator()(const Sort& sort) const {
    if (rows().is_unique(ColumnSet(column_ids(sort.keys)))) return None;
    return sort.top ? Outputs : inherited();
  }

  SequenceNeed operator()(const Distinct& distinct) const {
    const bool gives_only_keys = ColumnSet(distinct.keys).covers(step.wanted);
    const bool are_alike = std::ranges::all_of(
        distinct.keys, [&](ColumnId key) { return has_one_form(plan.columns[key].type.kind); });
    return gives_only_keys && are_alike && !distinct.grouped ? inherited() : Outputs;
  }

  SequenceNeed operator()(const Aggregate& aggregate) const {
    const bool follows_order =
        !aggregate.keys.empty() &&
        (aggregate.method != Aggregate::Method::Hash || !aggregate.run_keys.empty());
    if (follows_order || std::ranges::any_of(aggregate.totals, &Total::needs_positions))
      return Outputs;
    return aggregate.keys.empty() || !aggregate.group_order.empty() ? None : inherited();
  }

  SequenceNeed operator()(const Join& join) const {
    if (!join.merge_order.empty() || step.wanted.contains(join.position)) return Outputs;
    if (input == Join::kBuild && join.rules.match == MatchRules::Match::First)
      return only_filters(join.kind) && !join.can_fail() ? None : Outputs;
    return std::max(inherited(), join.rules.reports() ? Failures : None);
  }

  const StepProperties& rows() const { return plan.steps[step.inputs[input]].properties; }

  /// For a step whose rows leave in a sequence that follows from the one in which they came.
  SequenceNeed inherited() const {
    const SequenceNeed own = step.properties.sequence;
    return own == Waived || step.operation.can_fail() ? std::max(own, Failures) : own;
  }

  SequenceNeed rowwise() const { return step.properties.sequence == Waived ? Waived : inherited(); }
};

}  // namespace

void derive_sequence_needs(Plan& plan) {
  // Dead letters are ordered by the sequence of the rows that failed.
  for (const StepId id : plan.schedule)
    plan.steps[id].properties.sequence =
        plan.settings.errors.continues ? SequenceNeed::Outputs : SequenceNeed::None;
  for (auto id = plan.schedule.rbegin(); id != plan.schedule.rend(); ++id) {
    const Step& step = plan.steps[*id];
    for (std::size_t input = 0; input < step.inputs.size(); ++input) {
      SequenceNeed& need = plan.steps[step.inputs[input]].properties.sequence;
      need = std::max(need, step.operation.visit(SequenceRules{plan, step, input}));
    }
  }
}

}  // namespace headrace
