#include <algorithm>

#include "plan/bind/binder.h"
#include "plan/bind/nodes/log.h"
#include "plan/bind/nodes/projection.h"
#include "plan/bind/nodes/validation.h"
#include "plan/builder/window.h"
#include "plan/rewrite/one_group.h"
#include "plan/steps/compute.h"
#include "plan/steps/distinct.h"

namespace headrace {
namespace {

/// Gives each `$record` variable of the Transform its initial value.
void declare_variables(const Binder& binder, const TransformSpec& spec, Stream& stream) {
  cxl::Statements initial;
  for (const TransformSpec::Variable& variable : spec.declares) {
    const std::string name = "$record." + variable.name.text;
    if (stream.schema.find_hidden(name) != nullptr) {
      Diagnostic::error("E443", formatted("`{}` is already declared", name))
          .at(variable.name.span)
          .raise();
    }
    const Field& field = binder.new_column(name, {variable.kind, true});
    initial.push_back(
        assignment(field, cxl::convert(cxl::literal(variable.initial), variable.kind)));
    stream.schema.put_hidden(field);
  }
  stream.step = binder.compute(stream.step, std::move(initial));
}

cxl::RowProgram check_body(const Binder& binder, const TransformSpec& spec, const Schema& row) {
  cxl::Scope scope = binder.scope(row);
  scope.max_expansion = spec.max_expansion;
  if (spec.window) {
    scope.window =
        spec.window->sort_by.empty() ? cxl::Scope::Window::Unsorted : cxl::Scope::Window::Sorted;
  }
  for (const TransformSpec::Variable& variable : spec.declares) {
    const std::string name = "$record." + variable.name.text;
    scope.writable.emplace_back(name, Type{variable.kind, true});
    if (!variable.initial.is_null()) continue;
    std::erase_if(scope.row.hidden, [&](const Field& field) { return field.name == name; });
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

/// The planner looks at which fields a Transform writes, not at what it writes into them.
Order order_after(const Binder& binder, const cxl::RowProgram& program, const Stream& input) {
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

Stream bind_node(const Binder& binder, const TransformSpec& spec, Stream input) {
  const FailureSite site =
      binder.failure_site(input, "transform:" + binder.name(), "type_coercion_failure");
  declare_variables(binder, spec, input);
  cxl::RowProgram program = check_body(binder, spec, input.schema);
  add_validations(binder, spec, input.schema, program);

  Stream output = input;
  output.order = order_after(binder, program, input);
  using When = TransformSpec::Log::When;
  const auto logs = [&](When when) { return bind_logs(binder, spec, input.schema, when); };
  for (const When when : {When::Before, When::PerRecord}) {
    output.step = binder.compute(output.step, logs(when));
  }
  if (spec.window) {
    input.step = output.step;
    output.step = bind_window(binder, *spec.window, program, input, site);
  }
  for (cxl::RowProgram::Part& part : program.parts) {
    const cxl::Statements on_error = logs(When::OnError);
    part.statements.insert(part.statements.begin(), on_error.begin(), on_error.end());
    output.step = binder.compute(output.step, std::move(part.statements), site);
    if (!part.distinct) continue;
    auto distinct = std::make_unique<Distinct>(part.distinct_keys);
    distinct->grouped = holds_one_group(binder, input, part.distinct_keys, "`distinct`");
    output.step = binder.add(std::move(distinct), {output.step});
  }
  output.step = binder.compute(output.step, logs(When::After));

  output.emitted.clear();
  for (const cxl::Emitted& emitted : program.emitted) {
    output.schema.put(emitted.field);
    output.emitted.push_back(emitted.field.name);
  }
  for (const Field& variable : program.variables) output.schema.put_hidden(variable);
  choose_fields(binder, spec, output);
  return output;
}

}  // namespace headrace
