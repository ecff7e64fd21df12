// Where the order covers only the first keys of a hash Aggregate, the groups of one run of those
// keys are complete when the run ends, and can leave.
#include <algorithm>

#include "base/strings.h"
#include "plan/rewrite/rules.h"
#include "plan/steps/aggregate.h"

namespace headrace {
namespace {

bool may_have_runs(const Step& step) {
  const Aggregate* const aggregate = step.as<Aggregate>();
  return aggregate != nullptr && aggregate->method == Aggregate::Method::Hash &&
         aggregate->keys.size() > 1 && !aggregate->per_file && aggregate->group_order.empty();
}

/// The keys that the order starts with.
std::vector<ColumnId> leading_keys(const Aggregate& aggregate, const StepProperties& rows) {
  std::vector<ColumnId> leading;
  for (const SortKey& sorted : rows.order.keys) {
    const auto key = std::ranges::find(aggregate.keys, sorted.column,
                                       [&](const Field& each) { return rows.key_behind(each.id); });
    if (key == aggregate.keys.end()) break;
    leading.push_back(key->id);
  }
  return leading;
}

}  // namespace

void aggregate_by_runs(Plan& plan) {
  constexpr std::string_view kRule = "one_run_at_a_time";
  if (std::ranges::none_of(plan.steps, may_have_runs)) return;
  for (const StepId id : analyse_steps(plan)) {
    const Step& step = plan.steps[id];
    if (!may_have_runs(step)) continue;
    Aggregate& aggregate = *step.as<Aggregate>();
    const StepProperties& rows = plan.steps[step.inputs.front()].properties;
    std::vector<ColumnId> leading = leading_keys(aggregate, rows);
    if (leading.empty() || leading.size() == aggregate.keys.size()) continue;
    const std::string names = plan.columns.names(leading);
    if (rows.order.per_file) {
      plan.rewrites.push_back(
          {kRule, step.node, false,
           formatted("holds every group: the order by {} holds only within each file", names)});
      continue;
    }
    aggregate.run_keys = std::move(leading);
    plan.rewrites.push_back(
        {kRule, step.node, true,
         formatted("holds the groups of one {} at a time, as the order starts so", names)});
  }
}

}  // namespace headrace
