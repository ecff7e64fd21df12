#include "plan/joins/rules.h"

#include <algorithm>

#include "base/strings.h"
#include "plan/rewrite/rules.h"
#include "plan/steps/all.h"

namespace headrace {

bool may_plan_joins(const Plan& plan) {
  return std::ranges::any_of(plan.steps, &Step::as<Join>) &&
         std::ranges::none_of(plan.steps, [](const Step& step) {
           const Read* const read = step.as<Read>();
           return step.as<Gate>() != nullptr || (read != nullptr && read->sample_rows);
         });
}

bool is_transparent(const Step& step) {
  if (const Number* number = step.as<Number>()) return !step.wanted.contains(number->position);
  const Compute* const compute = step.as<Compute>();
  return compute != nullptr && !step.operation.can_fail() &&
         std::ranges::none_of(compute->statements, must_see_every_row);
}

Join new_join(Plan& plan) {
  return {.rules = {.match = MatchRules::Match::All},
          .position = plan.columns.add("$driver_position", {Kind::Int}).id,
          .outcome = plan.columns.add("$outcome", {Kind::Int}).id};
}

JoinCondition new_key(const Plan& plan, cxl::Op op, cxl::ExprPtr driver, cxl::ExprPtr build) {
  cxl::ExprPtr test = cxl::apply(op, {driver, build});
  std::string text = cxl::to_text(*test, plan.columns);
  return {op == cxl::Op::Equal ? JoinCondition::Role::Equality : JoinCondition::Role::Bound,
          std::move(test),
          std::move(text),
          op,
          std::move(driver),
          std::move(build)};
}

std::string quoted_node(const Plan& plan, StepId step) {
  // Filters that were moved, and the steps that keep the books, belong to their readers.
  while (plan.steps[step].as<Number>() != nullptr || plan.steps[step].as<Hold>() != nullptr ||
         (plan.steps[step].as<Compute>() != nullptr &&
          !std::ranges::contains(plan.nodes[plan.steps[step].node].ports, step,
                                 &PlannedNode::Port::step))) {
    step = plan.steps[step].inputs.front();
  }
  return formatted("`{}`", plan.nodes[plan.steps[step].node].name);
}

}  // namespace headrace
