#include "plan/bind/nodes/transform.h"
#include "plan/steps/compute.h"

namespace headrace {
namespace {

using cxl::Op;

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

}  // namespace

// In a validation, a field of the input always means the input's value. One that reads only the
// input runs before the body, and so guards it; one that reads a new field runs after.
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

}  // namespace headrace
