// A Route computes one flag for each condition, and each branch is a filter on the flags.
#include <algorithm>

#include "plan/bind/binder.h"
#include "plan/steps/compute.h"

namespace headrace {
namespace {

using cxl::Op;

cxl::ExprPtr checked_condition(const Binder& binder, const Name& branch, const Code& code,
                               const Schema& row) {
  try {
    cxl::ExprPtr condition = cxl::check_condition(code, binder.scope(row));
    if (!condition->type.nullable) return condition;
    return cxl::apply(Op::Equal, {std::move(condition), cxl::literal(Value(true))});
  } catch (const Error& error) {
    Diagnostic(error.diagnostic())
        .note(formatted("in Route `{}` (branch {})", binder.name(), branch.text))
        .raise();
  }
}

}  // namespace

Outputs bind_node(const Binder& binder, const RouteSpec& spec, Stream input) {
  const FailureSite site = binder.failure_site(input, "route_eval", "type_coercion_failure");
  cxl::Statements flags;
  const auto flag = [&](std::string name, cxl::ExprPtr value, std::string branch = {}) {
    const Field& field = binder.new_column(std::move(name), {Kind::Bool});
    flags.push_back(assignment(field, std::move(value)));
    flags.back().route = std::move(branch);
    return cxl::column(field);
  };

  std::vector<std::pair<std::string, cxl::ExprPtr>> branches;
  cxl::ExprPtr unmatched;
  for (const auto& [branch, code] : spec.conditions) {
    cxl::ExprPtr taken = checked_condition(binder, branch, code, input.schema);
    if (unmatched && !spec.inclusive) taken = cxl::apply(Op::And, {unmatched, taken});
    taken = flag(branch.text, std::move(taken), branch.text);
    branches.emplace_back(branch.text, taken);
    const cxl::ExprPtr missed = cxl::apply(Op::Not, {taken});
    unmatched = flag("unmatched", unmatched ? cxl::apply(Op::And, {unmatched, missed}) : missed);
  }
  if (!unmatched) unmatched = cxl::literal(Value(true));
  const auto shared = std::ranges::find_if(
      branches, [&](const auto& branch) { return branch.first == spec.default_branch.text; });
  if (shared == branches.end()) {
    branches.emplace_back(spec.default_branch.text, unmatched);
  } else {
    shared->second = cxl::apply(Op::Or, {shared->second, unmatched});
  }

  binder.compute(input, std::move(flags), site);
  input.schema.erase_hidden(hidden_name::kRoute);
  Outputs outputs;
  for (const auto& [branch, taken] : branches)
    binder.filter(outputs.emplace_back(branch, input).second, taken, {.route = branch});
  return outputs;
}

}  // namespace headrace
