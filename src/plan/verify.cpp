#include "plan/planner.h"

#include <algorithm>

#include "base/strings.h"
#include "plan/properties.h"
#include "plan/schedule.h"
#include "plan/steps/all.h"

namespace headrace {
namespace {

std::size_t input_count(const Step& step) {
  return step.operation.visit(Overloaded{
      [](const Read&) { return 0UZ; }, [](const Join&) { return 2UZ; },
      [](const Merge& merge) { return merge.input_count; },
      [](const Demand& demand) { return demand.columns.size(); },
      [](const AnyOf<Write, Compute, Call, GroupCall, Number, Synthesize, Hold, Gate, Limit, Sort,
                     SortWithinGroups, Distinct, Aggregate, Window, PickMatch, CollectMatches,
                     RowCap, Exchange> auto&) { return 1UZ; }});
}

/// All that a step gives, if it does not pass its input's columns on. Narrowing asks every other
/// step's input for what the step lacks, so a column that nothing makes ends up at one of these.
std::optional<ColumnSet> own_columns(const Step& step) {
  using Columns = std::optional<ColumnSet>;
  ColumnSet own;
  return step.operation.visit(Overloaded{
      [&](const Read& read) -> Columns {
        own = ColumnSet(column_ids(read.fields));
        own.insert(ColumnSet(column_ids(read.hidden)));
        for (const Read::PartitionKey& key : read.partition_keys) own.insert(key.field.id);
        return own;
      },
      [&](const Aggregate& aggregate) -> Columns {
        own = ColumnSet(aggregate.key_ids());
        for (const Total& total : aggregate.totals) own.insert(total.result.id);
        return own;
      },
      [&](const Merge& merge) -> Columns {
        for (const Merge::Output& output : merge.outputs) own.insert(output.id);
        return own;
      },
      [](const AnyOf<Write, Demand, Compute, Call, GroupCall, Number, Synthesize, Hold, Gate, Limit,
                     Sort, SortWithinGroups, Distinct, Window, Join, PickMatch, CollectMatches,
                     RowCap, Exchange> auto&) -> Columns { return std::nullopt; }});
}

bool has_runs(const Step& step, std::vector<ColumnId> keys, const StepProperties& rows) {
  const Aggregate* const aggregate = step.as<Aggregate>();
  const bool per_file = aggregate != nullptr && aggregate->per_file;
  if (per_file) keys.erase(keys.begin());
  // A Join's positions rise through all files.
  return rows.is_grouped_by(keys) &&
         (per_file || !rows.order.per_file || rows.rising.covers(ColumnSet(keys)));
}

}  // namespace

void verify_plan(const Plan& plan, std::string_view last_pass) {
  const auto require = [&](bool holds, const Step& step, std::string_view fault) {
    if (holds) return;
    const std::string text =
        formatted("a sound plan after {}, but `{}` of `{}` {}", last_pass,
                  step.operation.describe(plan.columns), plan.nodes[step.node].name, fault);
    fail_check(text.c_str(), __FILE_NAME__, __LINE__);
  };
  const auto exists = [&](StepId id) { return id < plan.steps.size(); };
  for (const Step& step : plan.steps)
    require(step.inputs.size() == input_count(step) && std::ranges::all_of(step.inputs, exists),
            step, "lacks an input");
  std::vector<bool> is_ready(plan.steps.size());
  for (const StepId id : live_steps(plan)) {
    for (const StepId input : plan.steps[id].inputs)
      require(is_ready[input], plan.steps[id], "reads its own output");
    is_ready[id] = true;
  }

  Plan copy = plan;
  for (Step& step : copy.steps) step.operation = step.operation.clone();
  schedule_steps(copy);
  narrow_columns(copy, !copy.rewritten);
  derive_properties(copy);
  for (const StepId id : copy.schedule) {
    const Step& step = copy.steps[id];
    const std::optional<ColumnSet> own = own_columns(step);
    require(!own || own->covers(step.wanted), step, "is asked for a column that it does not give");
    InputNeed need = step.operation.need(0);
    require(need.rows != Need::Runs ||
                has_runs(step, std::move(need.keys), copy.steps[step.inputs.front()].properties),
            step, "does not get its rows in groups");
  }
}

}  // namespace headrace
