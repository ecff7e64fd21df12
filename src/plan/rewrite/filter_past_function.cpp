// The engine can call a body but not read it, so it goes only by what the author has declared.
#include "plan/rewrite/filter_move.h"
#include "plan/steps/call.h"

namespace headrace {

FilterMove move_filter_past_function(const Plan& plan, const Step& step,
                                     const cxl::ExprPtr& condition) {
  constexpr std::string_view kRule = "filter_past_function";
  const BodyStep& call = *body_step(step);
  const std::string& name = plan.nodes[step.node].name;
  if (const Call* rows = step.as<Call>(); rows != nullptr && rows->opaque) {
    return FilterMove::declined(
        kRule,
        formatted("stays after `{}`: its body can be called but not read, so any field may be "
                  "one that it computes",
                  name),
        "filter before the function, or declare the fields that it `reads` and `writes`");
  }
  if (cxl::columns_read(*condition).overlaps(call.written())) {
    return FilterMove::declined(
        kRule, formatted("stays after `{}`: it tests a value that the body computes", name));
  }
  if (!call.pure) {
    return FilterMove::declined(
        kRule, formatted("stays after `{}`: its body may depend on seeing every row", name),
        "if each result depends only on its own row, declare the function `pure`");
  }
  if (const GroupCall* groups = step.as<GroupCall>()) {
    return move_filter_below_groups(plan, step, groups->key_ids(), condition, kRule);
  }
  if (guards_dead_letters(plan, step)) return declined_for_dead_letters(plan, step, kRule);
  return FilterMove::moved(
      0, condition, kRule,
      formatted("moves ahead of `{}`, which is pure and writes other fields", name));
}

}  // namespace headrace
