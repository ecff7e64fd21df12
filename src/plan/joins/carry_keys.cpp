// If a join gives each key at most one build row, a group key from that row depends on the join's
// keys. Where those are group keys too, it need not be hashed and compared, but only carried.
#include <algorithm>
#include <map>

#include "base/strings.h"
#include "plan/joins/rules.h"
#include "plan/lineage.h"
#include "plan/rewrite/rules.h"
#include "plan/steps/all.h"

namespace headrace {
namespace {

/// Each group key, and the column that it is at some step behind the Aggregate.
using KeyColumns = std::map<ColumnId, cxl::ExprPtr>;

/// Whether the keys decide which build rows a driver row gets.
bool keys_decide_matches(const Join& join, const KeyColumns& keys) {
  const auto is_decided = [&](const JoinCondition& condition) {
    if (condition.role == JoinCondition::Role::BuildOnly) return true;
    return condition.is_plain_equality() && std::ranges::any_of(keys, [&](const auto& key) {
             return cxl::same_expression(*key.second, *condition.driver);
           });
  };
  return !keeps_unpaired_build(join.kind) && !join.conditions.empty() &&
         std::ranges::all_of(join.conditions, is_decided);
}

struct LookedUpKeys {
  ColumnSet dependent;
  /// These would be dependent if their join's keys were known to be unique.
  ColumnSet unproven;
};

LookedUpKeys looked_up_keys(const Plan& plan, const Step& total) {
  KeyColumns keys;
  for (const Field& key : total.as<Aggregate>()->keys) keys[key.id] = cxl::column(key);
  LookedUpKeys found;
  for (StepId id = total.inputs.front(); keys.size() > 1; id = plan.steps[id].inputs.back()) {
    const Step& step = plan.steps[id];
    if (const Compute* compute = step.as<Compute>()) {
      for (auto& [key, column] : keys) column = before(compute->statements, column);
      std::erase_if(
          keys, [](const auto& key) { return !key.second || key.second->op != cxl::Op::Column; });
    } else if (const Join* join = step.as<Join>()) {
      const bool is_decided = keys_decide_matches(*join, keys);
      ColumnSet& into =
          is_decided && matches_at_most_once(plan, step) ? found.dependent : found.unproven;
      std::erase_if(keys, [&](const auto& key) {
        if (!join->build_input(key.second->column)) return false;
        // Other values are hashed as quickly as they are carried.
        if (is_decided && key.second->type.kind == Kind::String) into.insert(key.first);
        return true;
      });
    } else if (step.as<Number>() == nullptr) {
      break;
    }
  }
  return found;
}

}  // namespace

void carry_dependent_keys(Plan& plan) {
  for (const StepId id : analyse_steps(plan)) {
    const Step& step = plan.steps[id];
    Aggregate* const aggregate = step.as<Aggregate>();
    if (aggregate == nullptr || aggregate->method != Aggregate::Method::Hash ||
        !aggregate->group_order.empty()) {
      continue;
    }
    const auto [dependent, unproven] = looked_up_keys(plan, step);
    if (!unproven.empty()) {
      plan.rewrites.push_back(
          {"carry_group_keys", step.node, false,
           formatted("groups by {} too, as a join may find several rows for one key",
                     plan.columns.names(std::vector(unproven.begin(), unproven.end()))),
           "if it finds at most one, write `match: one`"});
    }
    if (dependent.empty()) continue;
    std::erase_if(aggregate->keys, [&](const Field& key) {
      if (!dependent.contains(key.id)) return false;
      aggregate->totals.push_back({.function = cxl::AggregateFunction::First,
                                   .args = {key},
                                   .result = key,
                                   .state = plan.columns.add("$state", {Kind::String}).id,
                                   .is_constant = true});
      return true;
    });
    plan.rewrites.push_back(
        {"carry_group_keys", step.node, true,
         formatted("groups by {} alone, and carries what a join looked up by that: {}",
                   plan.columns.names(aggregate->key_ids()),
                   plan.columns.names(std::vector(dependent.begin(), dependent.end())))});
  }
}

}  // namespace headrace
