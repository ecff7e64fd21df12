#include "plan/bind/nodes/transform.h"

#include <algorithm>
#include <array>

#include "plan/steps/compute.h"

namespace headrace {
namespace {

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
  if (spec.window) {
    scope.window =
        spec.window->sort_by.empty() ? cxl::Scope::Window::Unsorted : cxl::Scope::Window::Sorted;
  }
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

/// In SQL the same words give a running total.
void warn_of_unused_order(const Binder& binder, std::span<const cxl::WindowCall> calls) {
  using enum cxl::WindowFunction;
  const auto ignores_order = [](const cxl::WindowCall& call) {
    return std::ranges::contains(std::array{Count, Sum, Avg, Min, Max, Any, Every}, call.function);
  };
  const auto sum = std::ranges::find(calls, Sum, &cxl::WindowCall::function);
  if (sum == calls.end() || !std::ranges::all_of(calls, ignores_order)) return;
  binder.plan().warnings.push_back(
      Diagnostic::warning("W580", formatted("`sort_by` of `{}` has no effect", binder.name()))
          .at(sum->span, "this covers the whole partition")
          .help("remove `sort_by`, or write `$window.cumulative_sum` for a running total"));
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
  if (const auto& window = spec.window) {
    std::vector<ColumnId> keys =
        column_ids(binder.fields(rows.schema, window->group_by, "group_by"));
    std::vector<SortKey> order = binder.sort_keys(rows.schema, window->sort_by, "sort_by");
    if (!order.empty()) warn_of_unused_order(binder, program.windows);
    binder.window(rows, std::move(keys), std::move(order), program, site);
  }
  for (cxl::RowProgram::Part& part : program.parts) {
    part.statements.insert_range(part.statements.begin(), logs(When::FailedRow));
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
