// A Cull gives each row its group's totals, and each port is a filter on what the rules make of
// them.
#include "plan/bind/binder.h"
#include "plan/builder/group_builder.h"
#include "plan/steps/compute.h"

namespace headrace {

Outputs bind_node(const Binder& binder, const CullSpec& spec, Stream input) {
  using cxl::Op;
  if (spec.removed_to.text.empty()) {
    Diagnostic::error("E200", formatted("`removed_to` of `{}` is empty", binder.name()))
        .at(spec.removed_to.span)
        .help("name the port that gives the removed rows, such as `review`")
        .raise();
  }
  const std::vector<Field> keys = binder.fields(input.schema, spec.partition_by, "partition_by");
  std::vector<cxl::AggregateCall> calls;
  cxl::ExprPtr any_rule;
  for (const auto& [name, code] : spec.rules) {
    const cxl::ExprPtr condition =
        cxl::check_group_condition(code, binder.scope(input.schema), keys, calls);
    const cxl::ExprPtr holds =
        cxl::apply(Op::Equal, {condition, cxl::literal(Value(true))}, code.span);
    any_rule = any_rule ? cxl::apply(Op::Or, {any_rule, holds}) : holds;
  }

  const FailureSite site =
      binder.failure_site(input, "cull:" + binder.name(), "aggregate_finalize");
  const WindowKeys over{column_ids(keys),
                        binder.sort_keys(input.schema, spec.order_by, "order_by")};
  for (cxl::AggregateCall& call : calls) simplify_call(binder, input, over, call, site);
  GroupBuilder groups(binder, input, over.keys, over.order, "the Cull");
  for (const cxl::AggregateCall& call : calls) groups.totals().add(call);
  groups.add_window(site);
  const Field& removed = binder.new_column("removed", {Kind::Bool});
  binder.compute(input, {assignment(removed, any_rule ? any_rule : cxl::literal(Value(false)))},
                 site);
  groups.end_by_first_appearance();

  input.emitted.clear();
  Outputs outputs = {{"", input}, {spec.removed_to.text, input}};
  binder.filter(outputs[0].second, cxl::apply(Op::Not, {cxl::column(removed)}));
  binder.filter(outputs[1].second, cxl::column(removed));
  return outputs;
}

}  // namespace headrace
