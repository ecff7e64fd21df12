// A Transform: its statements, and around them its variables, validations, logs, window and choice
// of fields.
#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "plan/bind/nodes/transform_windows.h"
#include "plan/steps/compute.h"

namespace headrace {
namespace {

using cxl::Op;
using Alias = TransformSpec::Alias;

/// Gives each `$record` variable of the Transform its initial value.
void declare_variables(const Binder& binder, const TransformSpec& spec, Relation& rows) {
  cxl::Statements initial;
  for (const TransformSpec::Variable& variable : spec.declares) {
    const std::string name = "$record." + variable.name.text;
    if (rows.schema.find_hidden(name) != nullptr) {
      Diagnostic::error("E443", formatted("`{}` is already declared", name))
          .at(variable.name.span)
          .raise();
    }
    const Field& field = binder.new_column(name, {variable.kind, true});
    initial.push_back(
        assignment(field, cxl::convert(cxl::literal(variable.initial), variable.kind)));
    rows.schema.put_hidden(field);
  }
  binder.compute(rows, std::move(initial));
}

cxl::RowProgram check_body(const Binder& binder, const TransformSpec& spec, const Schema& row) {
  cxl::Scope scope = binder.scope(row);
  scope.max_expansion = spec.max_expansion;
  for (const TransformSpec::Window& window : spec.windows)
    scope.windows.push_back(window_in_scope(window));
  for (const TransformSpec::Variable& variable : spec.declares) {
    const std::string name = "$record." + variable.name.text;
    scope.writable.emplace_back(name, Type{variable.kind, true});
    if (variable.initial.is_null()) scope.row.erase_hidden(name);
  }
  cxl::RowProgram program = cxl::check_row_program(spec.cxl, scope);
  for (const TransformSpec::Variable& variable : spec.declares) {
    const std::string name = "$record." + variable.name.text;
    if (!variable.initial.is_null() || std::ranges::contains(program.variables, name, &Field::name))
      continue;
    Diagnostic::error("E600", formatted("`{}` never gets a value", printable(name)))
        .at(variable.name.span)
        .help(formatted("write `emit {} = ...` in this Transform, or give it a `default`",
                        printable(name)))
        .raise();
  }
  return program;
}

cxl::ExprPtr differs(const Field& field, Value value) {
  return cxl::apply(Op::NotEqual, {cxl::column(field), cxl::literal(std::move(value))});
}

/// `args` are read by their bare names.
cxl::ExprPtr written_condition(const Binder& binder, const TransformSpec::Validation& validation,
                               Schema row) {
  std::vector<std::pair<ColumnId, Value>> args;
  for (const auto& [name, value] : validation.args) {
    const Field& field = binder.new_column(name.text, {value.kind(), value.is_null()});
    row.put(field);
    args.emplace_back(field.id, value);
  }
  return cxl::substitute(cxl::check_condition(validation.check, binder.scope(row)),
                         [&](ColumnId column) -> cxl::ExprPtr {
                           for (const auto& [id, value] : args) {
                             if (id == column) return cxl::literal(value);
                           }
                           return nullptr;
                         });
}

cxl::ExprPtr condition_of(const Binder& binder, const TransformSpec::Validation& validation,
                          const Schema& row) {
  const std::string_view check = validation.check.span.text();
  const Field* field =
      validation.field ? &binder.field(row, *validation.field, "validations") : nullptr;
  if (check != "not_empty" && check != "not_null")
    return written_condition(binder, validation, row);
  if (!validation.args.empty()) {
    Diagnostic::error("E604", formatted("the check `{}` takes no `args`", check))
        .at(validation.args.front().first.span)
        .help("remove `args`, or write the `check` as a condition that reads them")
        .raise();
  }
  if (field == nullptr) {
    Diagnostic::error("E442", formatted("the check `{}` needs a `field`", check))
        .at(validation.check.span)
        .raise();
  }
  cxl::ExprPtr present = differs(*field, Value());
  const bool may_be_text = field->type.kind == Kind::String || field->type.kind == Kind::Any;
  if (check == "not_null" || !may_be_text) return present;
  return cxl::apply(Op::And, {std::move(present), differs(*field, Value(""))},
                    validation.check.span);
}

cxl::Statement bind_validation(const Binder& binder, const TransformSpec::Validation& validation,
                               const Schema& row) {
  cxl::Statement statement{.action = cxl::Statement::Action::Require,
                           .expr = condition_of(binder, validation, row),
                           .field = validation.field ? validation.field->text : "",
                           .message = validation.message,
                           .category = "validation_failure"};
  if (statement.message.empty()) {
    statement.message =
        formatted("validation `{}` failed{}",
                  validation.name.empty() ? validation.check.span.text() : validation.name,
                  statement.field.empty() ? "" : formatted(" for `{}`", statement.field));
  }
  if (validation.warns_only) {
    statement.action = cxl::Statement::Action::Trace;
    statement.level = kValidationLevel;
    statement.guard = cxl::apply(Op::NotEqual, {statement.expr, cxl::literal(Value(true))});
    statement.expr = cxl::literal(Value(true));
  }
  return statement;
}

/// In a validation, a field of the input always means the input's value. One that reads only the
/// input runs before the body, and so guards it; one that reads a new field runs after.
void add_validations(const Binder& binder, const TransformSpec& spec, Schema row,
                     cxl::RowProgram& program) {
  ColumnSet added;
  for (const cxl::Emitted& emitted : program.emitted) {
    if (row.find(emitted.field.name) != nullptr) continue;
    row.put(emitted.field);
    added.insert(emitted.field.id);
  }
  std::size_t guards = 0;
  for (const TransformSpec::Validation& validation : spec.validations) {
    cxl::Statement check = bind_validation(binder, validation, row);
    if (!cxl::columns_read(check).overlaps(added)) {
      cxl::Statements& first = program.parts.front().statements;
      first.insert(first.begin() + guards++, std::move(check));
      continue;
    }
    if (program.parts.back().distinct) program.parts.emplace_back();
    program.parts.back().statements.push_back(std::move(check));
  }
}

cxl::ExprPtr as_map(std::span<const Field> fields) {
  cxl::Expr map{.op = cxl::Op::Map, .type = {Kind::Map}};
  for (const Field& field : fields) {
    map.args.push_back(cxl::literal(Value(field.name)));
    map.args.push_back(cxl::column(field));
  }
  return std::make_shared<const cxl::Expr>(std::move(map));
}

/// The Trace statements of the `log` directives for that occasion. They read the input row.
cxl::Statements bind_logs(const Binder& binder, const TransformSpec& spec, const Schema& row,
                          cxl::Statement::Occasion when) {
  cxl::Statements traces;
  for (const TransformSpec::Log& log : spec.logs) {
    if (log.when != when) continue;
    cxl::Statement trace{.action = cxl::Statement::Action::Trace,
                         .level = log.level,
                         .occasion = when,
                         .every = log.every};
    if (log.fields.empty()) {
      trace.expr = cxl::literal(Value(log.message));
    } else {
      trace.message = printable(log.message, 2000) + ' ';
      trace.expr = as_map(binder.fields(row, log.fields, "fields"));
    }
    if (log.condition) trace.guard = cxl::check_condition(*log.condition, binder.scope(row));
    traces.push_back(std::move(trace));
  }
  return traces;
}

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

/// Applies `select`, `drop` and `rename` to the rows that the statements give.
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

/// The planner looks at which fields a Transform writes, not at what it writes into them.
Order order_after(const Binder& binder, const cxl::RowProgram& program, const Relation& input) {
  std::vector<std::string> written;
  Span first_write;
  for (const cxl::Emitted& emitted : program.emitted) {
    const Field* old = input.schema.find(emitted.field.name);
    if (old == nullptr || !std::ranges::contains(input.order.keys, old->id, &SortKey::column))
      continue;
    if (written.empty()) first_write = emitted.span;
    written.push_back(old->name);
  }
  if (!written.empty()) {
    const std::string names = join(written);
    return input.order.dropped(
        binder.loss("writes " + names,
                    formatted("leave {} out of the emits of `{}`, as every input field is carried "
                              "through anyway, or emit the new value under another name",
                              names, binder.name()),
                    first_write));
  }
  for (const cxl::RowProgram::Part& part : program.parts) {
    if (!part.distinct) continue;
    return input.order.dropped(binder.loss(
        "uses distinct", "move `distinct` after the Aggregate, or add a `sort` node after it",
        part.distinct));
  }
  return input.order;
}

}  // namespace

Stream bind_node(const Binder& binder, const TransformSpec& spec, Stream rows) {
  const FailureSite site =
      binder.failure_site(rows, "transform:" + binder.name(), "type_coercion_failure");
  declare_variables(binder, spec, rows);
  cxl::RowProgram program = check_body(binder, spec, rows.schema);
  add_validations(binder, spec, rows.schema, program);

  using When = cxl::Statement::Occasion;
  const auto logs = [&](When when) { return bind_logs(binder, spec, rows.schema, when); };
  binder.compute(rows, logs(When::Start));
  binder.compute(rows, logs(When::EachRow));
  add_windows(binder, spec, program, rows, site);
  for (cxl::RowProgram::Part& part : program.parts) {
    // Before GCC 15.3, `insert_range` of an empty range moves each later element onto itself.
    const cxl::Statements on_failure = logs(When::FailedRow);
    part.statements.insert(part.statements.begin(), on_failure.begin(), on_failure.end());
    binder.compute(rows, std::move(part.statements), site);
    if (part.distinct) binder.distinct(rows, std::move(part.distinct_keys));
  }
  binder.compute(rows, logs(When::End));

  rows.order = order_after(binder, program, rows);
  rows.emitted.clear();
  for (const cxl::Emitted& emitted : program.emitted) {
    rows.schema.put(emitted.field);
    rows.emitted.push_back(emitted.field.name);
  }
  for (const Field& variable : program.variables) rows.schema.put_hidden(variable);
  choose_fields(binder, spec, rows);
  return rows;
}

}  // namespace headrace
