// The nodes that are each one operation of the builder.
#include "plan/bind/binder.h"
#include "plan/steps/pass_through.h"

namespace headrace {

Stream bind_node(const Binder& binder, const SortSpec& spec, Stream rows) {
  binder.sort_by(rows, rows.schema, spec.by, "by");
  return rows;
}

Stream bind_node(const Binder& binder, const LimitSpec& spec, Stream rows) {
  binder.limit(rows, spec.rows.value_or(Limit::kAllRows), spec.offset);
  return rows;
}

Stream bind_node(const Binder& binder, const MergeSpec& spec, std::vector<Relation> inputs) {
  if (spec.by_name) binder.align_by_name(inputs);
  const std::vector<std::string> first = inputs.front().schema.names();
  const auto input_name = [&](std::size_t input) {
    return binder.plan().nodes[binder.node().inputs[input]].name;
  };
  for (std::size_t i = 1; i < inputs.size(); ++i) {
    const std::vector<std::string> names = inputs[i].schema.names();
    if (names == first) continue;
    Diagnostic::error("E315", formatted("the inputs of Merge `{}` must have the same fields in the "
                                        "same sequence",
                                        binder.name()))
        .at(binder.node().span)
        .note(formatted("`{}` has: {}", input_name(0), join(first)))
        .note(formatted("`{}` has: {}", input_name(i), join(names)))
        .help(
            "select the same fields in each, or pair them by name with `by_name: true` (in Python, "
            "`concat` with `how=\"diagonal\"`)")
        .raise();
  }
  return {binder.set_operation(std::move(inputs), spec.operation)};
}

}  // namespace headrace
