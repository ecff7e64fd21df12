#include "plan/bind/binder.h"

#include <algorithm>

#include "plan/steps/compute.h"
#include "plan/steps/number.h"

namespace headrace {

const Field& Binder::new_column(std::string name, Type type) const {
  return plan_.columns.add(std::move(name), type);
}

cxl::Scope Binder::scope(const Schema& row) const {
  return {.columns = plan_.columns,
          .row = row,
          .constants = constants_,
          .rules_path = plan_.settings.rules_path,
          .modules_read = &plan_.settings.definition_files};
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

FailureSite Binder::failure_site(Stream& input, std::string stage,
                                 std::string_view category) const {
  FailureSite site{.stage = std::move(stage), .category = category};
  if (const Field* origin = input.schema.find_hidden(hidden_name::kOrigin))
    site.origin = origin->id;
  if (!dead_letters()) return site;

  if (plan_.settings.errors.dead_letters.include_source_row) site.row = input.schema.fields;
  for (const Field& field : input.schema.hidden) {
    if (field.name.starts_with(hidden_name::kCorrelationPrefix))
      site.correlation_key.push_back(field);
  }
  if (const Field* route = input.schema.find_hidden(hidden_name::kRoute))
    site.route_column = route->id;
  site.position = new_column("$position", {Kind::Int}).id;
  input.step = add(std::make_unique<Number>(*site.position), {input.step});
  return site;
}

StepId Binder::add(Operation operation, std::vector<StepId> inputs, FailureSite site) const {
  if (site.route.empty() && !inputs.empty()) site.route = plan_.steps[inputs.back()].failure.route;
  plan_.steps.push_back({node_, std::move(inputs), std::move(operation), std::move(site)});
  return plan_.steps.size() - 1;
}

StepId Binder::compute(StepId input, cxl::Statements statements, FailureSite site) const {
  if (statements.empty()) return input;
  return add(std::make_unique<Compute>(std::move(statements)), {input}, std::move(site));
}

OrderLoss Binder::loss(std::string why, std::string fix, Span span) const {
  return {name(), std::move(why), std::move(fix), span ? std::move(span) : node().span};
}

bool spans_files(const Plan& plan, const Stream& stream) {
  return stream.order.per_file &&
         std::ranges::count(plan.files, stream.source, &PlannedFile::source) > 1;
}

std::vector<ColumnId> ids_of(std::span<const Field> fields) {
  std::vector<ColumnId> ids;
  for (const Field& field : fields) ids.push_back(field.id);
  return ids;
}

}  // namespace headrace
