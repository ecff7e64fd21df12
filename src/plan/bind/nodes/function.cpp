#include <algorithm>

#include "format/file_format.h"
#include "plan/bind/sink/sink_types.h"
#include "plan/builder/groups.h"
#include "plan/steps/call.h"

namespace headrace {
namespace {

std::vector<StoredType> arrow_types_of(const Plan& plan, std::span<const Field> fields) {
  const std::vector<std::optional<StoredType>> at_source = types_at_source(plan, fields);
  std::vector<StoredType> types;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    StoredType& type =
        types.emplace_back(at_source[i].value_or(default_stored_type(fields[i].type)));
    type.name = fields[i].name;
    type.index_format.clear();
  }
  return types;
}

/// Adds the step's new columns to `output`.
void describe_body(const Binder& binder, const FunctionSpec& spec, const Schema& input,
                   BodyStep& step, Schema& output) {
  const std::vector<Field> reads =
      spec.reads ? binder.fields(input, *spec.reads, "reads") : input.fields;
  step.body = spec.body;
  step.function = spec.function.text;
  step.reads = ids_of(reads);
  step.arrow_types = arrow_types_of(binder.plan(), reads);
  step.declared = {.format = table_format(), .columns = spec.writes};
  step.pure = spec.pure;
  step.processes = spec.processes;
  for (const ColumnSpec& column : spec.writes) {
    output.put(step.writes.emplace_back(binder.new_column(column.name.text, column.column_type())));
  }
  if (spec.body || !spec.function.text.empty()) return;
  binder.plan().missing_inputs.push_back(
      Diagnostic::error("E430", formatted("`{}` has no body to call", binder.name()))
          .at(binder.node().span)
          .help("name one in its `config`, as in `function: scoring:score`"));
}

FailureSite failure_site(const Binder& binder, Stream& input) {
  return binder.failure_site(input, "function:" + binder.name(), "function_failure");
}

Order order_after_writes(const Binder& binder, const FunctionSpec& spec, const Schema& input,
                         Order order) {
  for (const ColumnSpec& column : spec.writes) {
    const Field* old = input.find(column.name.text);
    if (old != nullptr && std::ranges::contains(order.keys, old->id, &SortKey::column)) {
      return order.dropped(binder.loss("writes " + old->name, "write the result under another name",
                                       column.name.span));
    }
  }
  return order;
}

Stream bind_rows(const Binder& binder, const FunctionSpec& spec, Stream input) {
  auto call = std::make_unique<Call>();
  call->opaque = !spec.reads;
  call->batch_rows = spec.batch_rows;
  FailureSite site = failure_site(binder, input);

  Stream output{.schema = input.schema, .source = input.source};
  if (call->opaque) {
    output.order =
        input.order.dropped(binder.loss("has an opaque body, which may write any field",
                                        "declare the fields that it `reads` and `writes`"));
    output.schema.fields.clear();
    if (const Field* extras = input.schema.find_hidden(hidden_name::kExtras)) {
      call->extras = extras->id;
    }
    std::erase_if(output.schema.hidden,
                  [](const Field& field) { return field.name == hidden_name::kExtras; });
  } else {
    output.order = order_after_writes(binder, spec, input.schema, input.order);
  }
  describe_body(binder, spec, input.schema, *call, output.schema);
  output.step = binder.add(std::move(call), {input.step}, std::move(site));
  return output;
}

/// Groups leave by first appearance, which is their order if the input has one.
Order order_of_groups(const Binder& binder, const Stream& input, std::span<const ColumnId> keys) {
  const std::optional<std::vector<SortKey>> prefix = input.order.prefix_of(keys);
  if (prefix && !prefix->empty() && !spans_files(binder.plan(), input)) return {.keys = *prefix};
  Order order =
      input.order.dropped(binder.loss("gives groups by first appearance",
                                      formatted("add a `sort` node after `{}`", binder.name())));
  order.per_file = false;
  return order;
}

Stream bind_groups(const Binder& binder, const FunctionSpec& spec, Stream input) {
  auto call = std::make_unique<GroupCall>();
  call->keys = binder.fields(input.schema, *spec.group_by, "group_by");
  const std::vector<ColumnId> keys = call->key_ids();
  for (const Name& key : *spec.group_by) {
    const Kind kind = input.schema.find(key.text)->type.kind;
    if (kind != Kind::Array && kind != Kind::Map) continue;
    Diagnostic::error("E200",
                      formatted("`group_by` of `{}` names `{}`, but {} values make no groups",
                                binder.name(), key.text, kind_name(kind)))
        .at(key.span)
        .raise();
  }
  const FailureSite site = failure_site(binder, input);

  Stream output{.order = order_after_writes(binder, spec, input.schema,
                                            order_of_groups(binder, input, keys))};
  for (const Field& key : call->keys) {
    const auto is_key = [&](const ColumnSpec& column) { return column.name.text == key.name; };
    if (std::ranges::none_of(spec.writes, is_key)) output.schema.fields.push_back(key);
  }
  // A correlation key holds for a group's results only if it is the same in all its rows.
  for (const Field& field : input.schema.hidden) {
    if (std::ranges::contains(keys, field.id)) output.schema.hidden.push_back(field);
  }
  describe_body(binder, spec, input.schema, *call, output.schema);

  GroupSteps steps(binder, input, keys, binder.sort_keys(input.schema, spec.order_by, "order_by"),
                   "the function");
  steps.add_window({}, site);
  steps.add(std::move(call), site);
  output.step = steps.by_first_appearance();
  return output;
}

}  // namespace

Stream bind_node(const Binder& binder, const FunctionSpec& spec, Stream input) {
  return (spec.group_by ? bind_groups : bind_rows)(binder, spec, std::move(input));
}

}  // namespace headrace
