// A query: parsed, bound to its inputs, and built into steps.

#include <algorithm>

#include "base/strings.h"
#include "plan/bind/binder.h"
#include "plan/sql/bind/bind.h"
#include "plan/sql/steps/step_builder.h"
#include "sql/parse.h"

namespace headrace {
namespace {

/// The node's own, then those of the composition that it is in, and then the pipeline's variables.
std::vector<std::pair<std::string, Value>> parameters_of(const Binder& binder,
                                                         const SqlSpec& spec) {
  std::vector<std::pair<std::string, Value>> parameters;
  parameters.reserve(spec.parameters.size());
  for (const auto& [name, value] : spec.parameters) parameters.emplace_back(name, value);
  const cxl::Scope scope = binder.scope({});
  for (const std::string_view owner : {"$config.", "$vars."}) {
    for (const auto& [name, value] : scope.constants) {
      if (name.starts_with(owner)) parameters.emplace_back(name.substr(owner.size()), value);
    }
  }
  return parameters;
}

void check_parameters_read(const SqlSpec& spec, const sql::ast::Statement& statement) {
  for (const auto& [name, value] : spec.parameters) {
    if (std::ranges::any_of(statement.parameters,
                            [&](const std::string& read) { return sql::same_name(read, name); }))
      continue;
    Diagnostic::error("E604",
                      formatted("the query does not read the parameter `${}`", printable(name)))
        .at(spec.query.part(0, 0))
        .suggest(name, statement.parameters)
        .raise();
  }
}

}  // namespace

Stream bind_node(const Binder& binder, const SqlSpec& spec, std::vector<Relation> inputs) {
  const sql::ast::Statement statement = sql::parse(spec.query);
  sql::Tables tables(binder.plan().columns, spec.query);
  sql::Context context{
      .tables = tables, .parameters = parameters_of(binder, spec), .now = binder.plan().now};
  for (std::size_t input = 0; input < inputs.size(); ++input)
    context.inputs.emplace_back(spec.tables[input].text, inputs[input].schema.fields);
  const sql::BoundRows bound = sql::bind_query(context, *statement.query, nullptr);
  check_parameters_read(spec, statement);
  if (!bound.table->outer.empty())
    sql::refuse(spec.query.part(0, 0),
                formatted("reading `{}` in this place",
                          printable(tables.catalog()[*bound.table->outer.begin()].name)));

  const sql::Built built = sql::StepBuilder(binder, tables, std::move(inputs)).build(bound.table);
  std::vector<Projection> outputs;
  outputs.reserve(bound.columns.size());
  for (const sql::NamedColumn& column : bound.columns)
    outputs.push_back({column.name, built.columns.at(column.field.id)});
  Stream rows{built.rows};
  binder.project(rows, outputs);
  rows.schema.erase_hidden(hidden_name::kExtras);
  return rows;
}

}  // namespace headrace
