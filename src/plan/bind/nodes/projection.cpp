#include "plan/bind/nodes/projection.h"

#include <algorithm>
#include <map>
#include <set>

#include "plan/steps/compute.h"

namespace headrace {
namespace {

using Alias = TransformSpec::Alias;

std::vector<Alias> kept_fields(const Binder& binder, const TransformSpec& spec, const Schema& row) {
  const ColumnSet dropped(ids_of(binder.fields(row, spec.drop, "drop")));
  std::map<ColumnId, Name> new_names;
  for (const auto& [output, input] : spec.rename) {
    const ColumnId id = binder.field(row, input, "rename").id;
    if (dropped.contains(id)) {
      Diagnostic::error("E364", formatted("`{}` both drops and renames `{}`", binder.name(),
                                          printable(input.text)))
          .at(input.span)
          .raise();
    }
    new_names.emplace(id, output);
  }
  std::vector<Alias> kept;
  for (const Field& field : row.fields) {
    if (dropped.contains(field.id)) continue;
    const Name name{field.name, binder.node().span};
    const auto renamed = new_names.find(field.id);
    kept.push_back({renamed == new_names.end() ? name : renamed->second, name});
  }
  if (!kept.empty()) return kept;
  Diagnostic::error("E364", formatted("`{}` drops every field", binder.name()))
      .at(binder.node().span)
      .raise();
}

/// The order holds as far as its fields are kept, under whatever name.
Order order_of_kept(const Binder& binder, Order order, const std::map<ColumnId, ColumnId>& kept) {
  const auto gone = std::ranges::find_if(
      order.keys, [&](const SortKey& key) { return !kept.contains(key.column); });
  if (gone == order.keys.begin() && !order.keys.empty()) {
    const std::string& name = binder.plan().columns[gone->column].name;
    return order.dropped(
        binder.loss("leaves out " + name, formatted("keep {} in `{}`", name, binder.name())));
  }
  order.keys.erase(gone, order.keys.end());
  for (SortKey& key : order.keys) key.column = kept.at(key.column);
  return order;
}

}  // namespace

void choose_fields(const Binder& binder, const TransformSpec& spec, Stream& rows) {
  const bool selects = !spec.select.empty();
  if (!selects && spec.drop.empty() && spec.rename.empty()) return;

  std::vector<Field> fields;
  std::set<std::string> names;
  std::map<ColumnId, ColumnId> kept;
  std::vector<std::string> emitted;
  cxl::Statements copies;
  for (const auto& [output, input] :
       selects ? spec.select : kept_fields(binder, spec, rows.schema)) {
    if (!names.insert(output.text).second) {
      Diagnostic::error("E364", formatted("`{}` would give two fields the name `{}`", binder.name(),
                                          printable(output.text)))
          .at(output.span)
          .raise();
    }
    const Field& from = binder.field(rows.schema, input, "select");
    if (output.text == from.name) {
      fields.push_back(from);
      kept[from.id] = from.id;
    } else {
      fields.push_back(binder.new_column(output.text, from.type));
      copies.push_back(assignment(fields.back(), cxl::column(from)));
      kept.emplace(from.id, fields.back().id);
    }
    if (std::ranges::contains(rows.emitted, from.name)) emitted.push_back(output.text);
  }

  rows.step = binder.compute(rows.step, std::move(copies));
  rows.order = order_of_kept(binder, std::move(rows.order), kept);
  rows.schema.fields = std::move(fields);
  rows.emitted = std::move(emitted);
  if (!selects) return;
  rows.emitted.clear();
  std::erase_if(rows.schema.hidden,
                [](const Field& field) { return field.name == hidden_name::kExtras; });
}

}  // namespace headrace
