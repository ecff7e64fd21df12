#include "plan/bind/binder.h"

#include "plan/steps/compute.h"

namespace headrace {

cxl::Scope Binder::scope(const Schema& row) const {
  return {.columns = plan().columns,
          .row = row,
          .constants = constants_,
          .rules_path = plan().settings.rules_path,
          .modules_read = &plan().settings.definition_files};
}

const Field& Binder::field(const Schema& schema, const Name& name, std::string_view key) const {
  if (const Field* found = schema.find(name.text)) return *found;
  Diagnostic::error("E203", formatted("`{}` of `{}` names `{}`, which is not a field of its input",
                                      key, this->name(), printable(name.text)))
      .at(name.span)
      .suggest(name.text, schema.names())
      .raise();
}

std::vector<Field> Binder::fields(const Schema& schema, std::span<const Name> names,
                                  std::string_view key) const {
  std::vector<Field> found;
  ColumnSet seen;
  for (const Name& each : names) {
    found.push_back(field(schema, each, key));
    if (seen.contains(found.back().id)) {
      Diagnostic::error("E443", formatted("`{}` of `{}` names `{}` twice", key, name(), each.text))
          .at(each.span)
          .raise();
    }
    seen.insert(found.back().id);
  }
  return found;
}

std::vector<Field> Binder::group_keys(const Schema& schema, std::span<const Name> names) const {
  const std::vector<Field> keys = fields(schema, names, "group_by");
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const Kind kind = keys[i].type.kind;
    if (kind != Kind::Array && kind != Kind::Map) continue;
    Diagnostic::error(
        "E200", formatted("`group_by` of `{}` names `{}`, but {} values cannot be keys", name(),
                          keys[i].name, kind_name(kind)))
        .at(names[i].span)
        .help("make a key from it in a Transform, such as with `join`, or use `emit each`")
        .raise();
  }
  return keys;
}

std::vector<SortKey> Binder::sort_keys(const Schema& schema, std::span<const SortField> fields,
                                       std::string_view key, bool may_drop) const {
  std::vector<Name> names;
  for (const SortField& each : fields) names.push_back(each.field);
  std::vector<SortKey> keys;
  for (const Field& field : this->fields(schema, names, key)) {
    const SortField& written = fields[keys.size()];
    if (field.type.kind == Kind::Array || field.type.kind == Kind::Map) {
      Diagnostic::error("E200", formatted("`{}` of `{}` names `{}`, but {} values have no order",
                                          key, name(), field.name, kind_name(field.type.kind)))
          .at(written.field.span)
          .raise();
    }
    if (written.nulls == SortField::Nulls::Drop && !may_drop) {
      Diagnostic::error("E443",
                        formatted("`null_order: drop` is not allowed in `{}` of `{}`, which only "
                                  "orders rows",
                                  key, name()))
          .at(written.field.span)
          .help(formatted("use `first` or `last`, and `filter {} != null` in a Transform",
                          field.name))
          .raise();
    }
    keys.push_back({field.id, written.descending, written.nulls == SortField::Nulls::First});
  }
  return keys;
}

void Binder::sort_by(Relation& rows, const Schema& names, std::span<const SortField> by,
                     std::string_view key) const {
  std::vector<SortKey> keys = sort_keys(names, by, key, true);
  cxl::Statements drops;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (by[i].nulls != SortField::Nulls::Drop) continue;
    const cxl::ExprPtr value = cxl::column(plan().columns[keys[i].column]);
    drops.push_back(headrace::filter(
        cxl::apply(cxl::Op::NotEqual, {value, cxl::literal({})}, by[i].field.span)));
  }
  compute(rows, std::move(drops));
  sort(rows, std::move(keys));
}

}  // namespace headrace
