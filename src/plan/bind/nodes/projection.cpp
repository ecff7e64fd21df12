#include <map>
#include <set>

#include "plan/bind/nodes/transform.h"

namespace headrace {
namespace {

using Alias = TransformSpec::Alias;

std::vector<Alias> kept_fields(const Binder& binder, const TransformSpec& spec, const Schema& row) {
  const ColumnSet dropped(column_ids(binder.fields(row, spec.drop, "drop")));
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

}  // namespace

void choose_fields(const Binder& binder, const TransformSpec& spec, Stream& rows) {
  const bool selects = !spec.select.empty();
  if (!selects && spec.drop.empty() && spec.rename.empty()) return;

  const std::set<std::string> was_emitted(std::from_range, std::exchange(rows.emitted, {}));
  std::set<std::string> names;
  std::vector<Projection> outputs;
  for (const auto& [output, input] :
       selects ? spec.select : kept_fields(binder, spec, rows.schema)) {
    if (!names.insert(output.text).second) {
      Diagnostic::error("E364", formatted("`{}` would give two fields the name `{}`", binder.name(),
                                          printable(output.text)))
          .at(output.span)
          .raise();
    }
    outputs.push_back({output.text, binder.field(rows.schema, input, "select")});
    if (!selects && was_emitted.contains(input.text)) rows.emitted.push_back(output.text);
  }
  binder.project(rows, outputs);
  if (selects) rows.schema.erase_hidden(hidden_name::kExtras);
}

}  // namespace headrace
