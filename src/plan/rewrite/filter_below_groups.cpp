// A condition on grouping keys rejects whole groups, so testing it first cannot change a group that
// survives.
#include <algorithm>

#include "plan/rewrite/filter_move.h"
#include "plan/steps/aggregate.h"

namespace headrace {
namespace {

bool calls_a_function(const cxl::Expr& expr) {
  return expr.op == cxl::Op::Call ||
         std::ranges::any_of(expr.args, [](const auto& arg) { return calls_a_function(*arg); });
}

/// 1.0 and 1.00, or 0 and -0, are one key, but a function can tell them apart.
bool can_split_a_group(const Plan& plan, const cxl::Expr& condition) {
  return std::ranges::any_of(cxl::columns_read(condition), [&](ColumnId key) {
    const Kind kind = plan.columns[key].type.kind;
    return is_boxed(kind) ||
           ((kind == Kind::Float || kind == Kind::Decimal) && calls_a_function(condition));
  });
}

}  // namespace

FilterMove move_filter_below_groups(const Plan& plan, const Step& step,
                                    std::span<const ColumnId> keys, const cxl::ExprPtr& condition,
                                    std::string_view rule) {
  const std::string& name = plan.nodes[step.node].name;
  if (!ColumnSet(keys).covers(cxl::columns_read(*condition))) {
    return FilterMove::declined(
        rule,
        formatted("stays above `{}`: it reads more than the keys, so dropping rows first would "
                  "change what their groups give",
                  name),
        "test any part that names only keys apart from the rest, with `and`");
  }
  if (can_split_a_group(plan, *condition)) {
    return FilterMove::declined(
        rule,
        formatted("stays above `{}`: it could tell apart keys that are equal, such as 1.0 and 1.00",
                  name));
  }
  if (guards_dead_letters(plan, step)) return declined_for_dead_letters(plan, step, rule);
  return FilterMove::moved(
      0, condition, rule,
      formatted("moves below `{}`: it names only keys, so it drops whole groups", name));
}

FilterMove move_filter_below_aggregate(const Plan& plan, const Step& step,
                                       const cxl::ExprPtr& condition) {
  constexpr std::string_view kRule = "filter_below_aggregate";
  const Aggregate& aggregate = *step.as<Aggregate>();
  const std::string& name = plan.nodes[step.node].name;
  if (aggregate.is_global()) {
    return FilterMove::declined(
        kRule, formatted("stays above `{}`: a grand total gives a row even for no input", name));
  }
  const std::vector<ColumnId> keys = aggregate.key_ids();
  if (!ColumnSet(keys).covers(cxl::columns_read(*condition))) {
    return FilterMove::declined(
        kRule, formatted("stays above `{}`: it tests a total, which does not exist yet below, and "
                         "dropping the total's rows would change it",
                         name));
  }
  return move_filter_below_groups(plan, step, keys, condition, kRule);
}

}  // namespace headrace
