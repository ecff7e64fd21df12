// Conditions whose null counts as false, which can be plainer than those that must tell it apart.

#include <algorithm>

#include "cxl/function.h"
#include "plan/sql/values/values.h"

namespace headrace::sql {
namespace {

/// True just where `condition` is `wanted`.
ExprPtr when_is(const ExprPtr& condition, bool wanted) {
  using cxl::Op;
  const std::vector<ExprPtr>& args = condition->args;
  if (condition->op == Op::Not) return when_is(args[0], !wanted);
  if (condition->op == Op::Literal)
    return truth(!condition->literal.is_null() && condition->literal.as<bool>() == wanted);
  if (condition->op == Op::And || condition->op == Op::Or) {
    const bool needs_both = (condition->op == Op::And) == wanted;
    const ExprPtr first = when_is(args[0], wanted);
    const ExprPtr second = when_is(args[1], wanted);
    if (first->op == Op::Literal) return first->literal.as<bool>() == needs_both ? second : first;
    if (second->op == Op::Literal) return second->literal.as<bool>() == needs_both ? first : second;
    return cxl::apply(needs_both ? Op::And : Op::Or, {first, second}, condition->span);
  }
  if (condition->op == Op::Call && condition->function->name == "equals") {
    // In CXL null equals null, and NaN nothing. Neither shows if one side is never such.
    const bool is_first_sure = !cxl::may_be_null(args[0]->type);
    const ExprPtr& sure = args[is_first_sure ? 0 : 1];
    const ExprPtr& other = args[is_first_sure ? 1 : 0];
    const Value* const number = written(sure, Kind::Float);
    const bool is_plain = !cxl::may_be_null(sure->type) &&
                          (sure->type.kind != Kind::Float ||
                           (number != nullptr && __builtin_isnan(number->as<double>()) == 0));
    if (is_plain && wanted) return cxl::apply(Op::Equal, args, condition->span);
    if (is_plain && other->op == Op::Column)
      return cxl::apply(Op::And,
                        {cxl::apply(Op::NotEqual, args, condition->span), negated(is_null(other))});
  }
  return wanted ? condition : negated(condition);
}

void add_factors(const ExprPtr& condition, std::vector<ExprPtr>& factors) {
  std::vector<std::vector<ExprPtr>> arms;
  for (const ExprPtr& arm : disjuncts_of(condition)) arms.push_back(cxl::conjuncts(arm));
  const std::size_t before = factors.size();
  // Each part is looked for in every arm, so only the first ones are tried.
  constexpr std::size_t kMostTried = 32;
  std::vector<ExprPtr> tried = arms.size() > 1 ? arms.front() : std::vector<ExprPtr>();
  tried.resize(std::min(tried.size(), kMostTried));
  for (const ExprPtr& part : tried) {
    const auto is_part = [&](const ExprPtr& other) { return cxl::same_expression(*part, *other); };
    const auto has_part = [&](const std::vector<ExprPtr>& arm) {
      return std::ranges::any_of(arm, is_part);
    };
    // One that can fail may be guarded by what stands before it.
    if (cxl::can_fail(*part) || !std::ranges::all_of(arms, has_part)) continue;
    factors.push_back(part);
    for (std::vector<ExprPtr>& arm : arms) std::erase_if(arm, is_part);
  }
  if (factors.size() == before) return factors.push_back(condition);
  std::vector<ExprPtr> rests;
  for (const std::vector<ExprPtr>& arm : arms) {
    if (arm.empty()) return;
    rests.push_back(chain(cxl::Op::And, arm));
  }
  factors.push_back(chain(cxl::Op::Or, rests));
}

}  // namespace

ExprPtr when_true(const ExprPtr& condition) { return when_is(condition, true); }

std::vector<ExprPtr> disjuncts_of(const ExprPtr& condition) {
  if (condition->op != cxl::Op::Or) return {condition};
  std::vector<ExprPtr> all = disjuncts_of(condition->args[0]);
  all.append_range(disjuncts_of(condition->args[1]));
  return all;
}

std::vector<ExprPtr> conjuncts_of(const ExprPtr& condition) {
  if (!condition) return {};
  std::vector<ExprPtr> factors;
  for (const ExprPtr& part : cxl::conjuncts(when_true(condition))) {
    if (part->op != cxl::Op::Literal || !part->literal.as<bool>()) add_factors(part, factors);
  }
  return factors;
}

}  // namespace headrace::sql
