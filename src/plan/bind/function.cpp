#include <algorithm>

#include "plan/bind/binder.h"
#include "plan/steps/call.h"

namespace headrace {
namespace {

Order order_after(const Binder& binder, const FunctionSpec& spec, const Stream& input) {
  if (!spec.reads) {
    return input.order.dropped(binder.loss("has an opaque body, which may write any field",
                                           "declare the fields that it `reads` and `writes`"));
  }
  for (const ColumnSpec& column : spec.writes) {
    const Field* old = input.schema.find(column.name.text);
    if (old != nullptr && std::ranges::contains(input.order.keys, old->id, &SortKey::column)) {
      return input.order.dropped(binder.loss(
          "writes " + old->name, "write the result under another name", column.name.span));
    }
  }
  return input.order;
}

}  // namespace

Stream bind_node(const Binder& binder, const FunctionSpec& spec, Stream input) {
  auto call = std::make_unique<Call>();
  call->body = spec.body;
  call->opaque = !spec.reads;
  call->pure = spec.pure;
  call->reads =
      ids_of(spec.reads ? binder.fields(input.schema, *spec.reads, "reads") : input.schema.fields);

  input.order = order_after(binder, spec, input);
  input.emitted.clear();
  if (call->opaque) {
    input.schema.fields.clear();
    std::erase_if(input.schema.hidden,
                  [](const Field& field) { return field.name == hidden_name::kExtras; });
  }
  for (const ColumnSpec& column : spec.writes) {
    input.schema.put(
        call->writes.emplace_back(binder.new_column(column.name.text, column.column_type())));
  }
  input.step = binder.add(std::move(call), {input.step});
  return input;
}

}  // namespace headrace
