// Where both inputs of a join come sorted by its keys, only the build rows near the driver's are
// held.
#include <algorithm>

#include "base/strings.h"
#include "plan/joins/rules.h"
#include "plan/rewrite/rules.h"
#include "plan/steps/all.h"

namespace headrace {
namespace {

bool is_equality_key(const JoinCondition& condition) {
  return condition.role == JoinCondition::Role::Equality;
}

/// The equality whose operand on that side is the column of `sorted`.
std::optional<std::size_t> equality_of(const Plan& plan, const Step& step, std::size_t input,
                                       const SortKey& sorted) {
  const Join& join = *step.as<Join>();
  const StepProperties& rows = plan.steps[step.inputs[input]].properties;
  for (std::size_t i = 0; i < join.conditions.size(); ++i) {
    const JoinCondition& key = join.conditions[i];
    if (!key.is_plain_equality() || is_boxed(key.driver->type.kind)) continue;
    const cxl::ExprPtr operand =
        input == Join::kBuild ? join.on_build_input(key.build, plan.columns) : key.driver;
    if (operand->op == cxl::Op::Column && rows.key_behind(operand->column) == sorted.column)
      return i;
  }
  return std::nullopt;
}

const Order& order_of_input(const Plan& plan, const Step& step, std::size_t input) {
  return plan.steps[step.inputs[input]].properties.order;
}

bool starts_with_key(const Plan& plan, const Step& step, std::size_t input) {
  const Order& order = order_of_input(plan, step, input);
  return !order.keys.empty() && equality_of(plan, step, input, order.keys.front());
}

std::string why_not_merged(const Plan& plan, const Step& step) {
  for (const std::size_t input : {Join::kDriver, Join::kBuild}) {
    const std::string name = quoted_node(plan, step.inputs[input]);
    if (!starts_with_key(plan, step, input)) return name + " is not known to be sorted by the keys";
    if (order_of_input(plan, step, input).per_file)
      return name + " is sorted only within each file";
  }
  if (step.as<Join>()->as_of) return "it is an as-of join";
  if (step.as<Join>()->can_fail()) return "its condition can fail";
  return "the two orders do not start with all the keys, in one sequence and direction";
}

}  // namespace

std::vector<Join::MergeKey> common_order(const Plan& plan, const Step& step) {
  const Join& join = *step.as<Join>();
  const Order& driver = order_of_input(plan, step, Join::kDriver);
  const Order& build = order_of_input(plan, step, Join::kBuild);
  const std::size_t count = std::ranges::count_if(join.conditions, is_equality_key);
  if (join.as_of || join.can_fail() || driver.per_file || build.per_file ||
      std::min(driver.keys.size(), build.keys.size()) < count) {
    return {};
  }
  std::vector<Join::MergeKey> order;
  for (std::size_t i = 0; i < count; ++i) {
    const std::optional<std::size_t> key = equality_of(plan, step, Join::kDriver, driver.keys[i]);
    if (!key || key != equality_of(plan, step, Join::kBuild, build.keys[i]) ||
        driver.keys[i].descending != build.keys[i].descending) {
      return {};
    }
    order.push_back({*key, build.keys[i].descending, build.keys[i].nulls_first});
  }
  return order;
}

void merge_sorted_inputs(Plan& plan) {
  constexpr std::string_view kRule = "merge_join";
  for (const StepId id : analyse_steps(plan)) {
    const Step& step = plan.steps[id];
    Join* const join = step.as<Join>();
    if (join == nullptr) continue;
    join->merge_order = common_order(plan, step);
    if (!join->merge_order.empty()) {
      plan.rewrites.push_back(
          {kRule, step.node, true,
           "holds only a few rows at a time: both inputs are sorted by the keys"});
    } else if (!join->is_reduction && (starts_with_key(plan, step, Join::kDriver) ||
                                       starts_with_key(plan, step, Join::kBuild))) {
      plan.rewrites.push_back(
          {kRule, step.node, false, "builds a table, as " + why_not_merged(plan, step)});
    }
  }
}

}  // namespace headrace
