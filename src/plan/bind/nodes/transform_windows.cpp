#include "plan/bind/nodes/transform_windows.h"

#include <algorithm>

#include "base/strings.h"
#include "column/decimal.h"
#include "column/parse.h"
#include "column/time_span.h"
#include "cxl/function.h"

namespace headrace {
namespace {

/// `sign` is -1 for `preceding`.
cxl::FrameBound read_bound(const Name& written, std::int64_t sign, bool by_range, bool is_open) {
  if (written.text == "unbounded") return {.is_unbounded = true};
  if (const std::optional<Decimal> number = parse_decimal(written.text)) {
    const Decimal amount = decimal::normalised(*number);
    if (by_range || amount.scale() == 0)
      return {.amount = {sign * amount.coefficient(), amount.scale()}, .is_open = is_open};
  } else if (const std::optional<TimeSpan> span = parse_time_span(written.text); span && by_range) {
    return {.months = sign * span->months,
            .days = sign * span->days,
            .nanos = sign * span->nanos,
            .is_open = is_open};
  }
  Diagnostic::error("E630", formatted("`{}` is not a distance in {}", printable(written.text),
                                      by_range ? "values" : "rows"))
      .at(written.span)
      .help(by_range ? "write a number, a span such as `7d` or `1h30m`, or `unbounded`"
                     : "write a whole number or `unbounded`, or for a span of time `unit: range`")
      .raise();
}

bool gives_array(const cxl::WindowCall& lifted) {
  return lifted.call.function == cxl::AggregateFunction::Collect;
}

/// Replaces the length of a window's array by counts, which hold no array however large the group.
class LengthCounter {
 public:
  LengthCounter(const PlanBuilder& builder, std::vector<cxl::WindowCall>& calls)
      : builder_(builder), calls_(calls) {}

  void replace_in(cxl::Statements& statements) {
    for (cxl::Statement& statement : statements) {
      statement.expr = replaced(statement.expr);
      if (statement.guard) statement.guard = replaced(statement.guard);
      replace_in(statement.body);
    }
  }

 private:
  using Over = cxl::AggregateFunction;

  cxl::ExprPtr replaced(const cxl::ExprPtr& expr) {
    if (const std::optional<cxl::WindowCall> array = measured_by(*expr)) return length_of(*array);
    std::vector<cxl::ExprPtr> args = expr->args;
    for (cxl::ExprPtr& arg : args) arg = replaced(arg);
    if (args == expr->args) return expr;
    auto changed = std::make_shared<cxl::Expr>(*expr);
    changed->args = std::move(args);
    return changed;
  }

  std::optional<cxl::WindowCall> measured_by(const cxl::Expr& expr) const {
    if (expr.op != cxl::Op::Call || expr.function->name != "length") return std::nullopt;
    const auto array = std::ranges::find_if(calls_, [&](const cxl::WindowCall& each) {
      return gives_array(each) && !each.call.filter && expr.args[0]->op == cxl::Op::Column &&
             expr.args[0]->column == each.call.result.id;
    });
    return array == calls_.end() ? std::nullopt : std::optional(*array);
  }

  cxl::ExprPtr length_of(const cxl::WindowCall& array) {
    const std::vector<cxl::ExprPtr>& args = array.call.args;
    // The argument is computed even where only rows are counted, as it may fail some of them.
    const cxl::ExprPtr not_null = count(array, Over::Count, "count", args);
    cxl::ExprPtr rows = count(array, Over::Count, "count", {});
    if (!array.call.is_distinct) return rows;
    cxl::ExprPtr values = count(array, Over::CountDistinct, "count_distinct", args);
    if (!cxl::may_be_null(args[0]->type)) return values;
    // The array holds null as a value, but `count_distinct` passes over it.
    const cxl::ExprPtr one_more =
        cxl::apply(cxl::Op::Add, {values, cxl::literal(Value(std::int64_t{1}))});
    return cxl::apply(cxl::Op::If, {cxl::apply(cxl::Op::Less, {not_null, rows}), one_more, values});
  }

  /// Over the array's window and frame.
  cxl::ExprPtr count(cxl::WindowCall lifted, Over function, std::string_view name,
                     std::vector<cxl::ExprPtr> args) {
    lifted.call = {function, std::move(args)};
    for (const cxl::WindowCall& known : calls_) {
      if (cxl::same_call(known, lifted)) return cxl::column(known.call.result);
    }
    const std::string shown =
        lifted.call.args.empty() ? "" : cxl::to_text(*lifted.call.args[0], builder_.plan().columns);
    lifted.call.result = builder_.new_column(formatted("$window.{}({})", name, shown), {Kind::Int});
    return cxl::column(calls_.emplace_back(std::move(lifted)).call.result);
  }

  const PlanBuilder& builder_;
  std::vector<cxl::WindowCall>& calls_;
};

/// Removes the calls whose arrays the program no longer reads.
void drop_unread_arrays(cxl::RowProgram& program) {
  ColumnSet read;
  for (const cxl::RowProgram::Part& part : program.parts) {
    for (const cxl::Statement& statement : part.statements)
      read.insert(cxl::columns_read(statement));
  }
  std::erase_if(program.windows, [&](const cxl::WindowCall& lifted) {
    return gives_array(lifted) && !read.contains(lifted.call.result.id);
  });
}

/// In SQL the same words give a running total.
void warn_of_unused_order(const Binder& binder, std::span<const cxl::WindowCall> calls,
                          std::size_t window) {
  const cxl::WindowCall* sum = nullptr;
  for (const cxl::WindowCall& lifted : calls) {
    if (lifted.window != window) continue;
    if (lifted.function != cxl::WindowFunction::Total || !lifted.frame.is_whole() ||
        cxl::follows_sequence(lifted.call.function)) {
      return;
    }
    if (sum == nullptr && lifted.call.function == cxl::AggregateFunction::Sum) sum = &lifted;
  }
  if (sum == nullptr) return;
  binder.plan().warnings.push_back(
      Diagnostic::warning("W580", formatted("`sort_by` of `{}` has no effect", binder.name()))
          .at(sum->call.span, "this covers the whole partition")
          .help("remove `sort_by`, or write `$window.cumulative_sum` for a running total"));
}

}  // namespace

cxl::Scope::Window window_in_scope(const TransformSpec::Window& window) {
  cxl::Scope::Window known{window.name, !window.sort_by.empty()};
  if (const auto& frame = window.frame) {
    known.frame = {frame->by_range,
                   read_bound(frame->preceding, -1, frame->by_range, frame->is_start_open),
                   read_bound(frame->following, 1, frame->by_range, frame->is_end_open)};
  }
  return known;
}

void add_windows(const Binder& binder, const TransformSpec& spec, cxl::RowProgram& program,
                 Relation& rows, const FailureSite& site) {
  std::vector<WindowKeys> windows;
  for (const TransformSpec::Window& window : spec.windows) {
    if (!window.sort_by.empty()) warn_of_unused_order(binder, program.windows, windows.size());
    windows.push_back({column_ids(binder.fields(rows.schema, window.group_by, "group_by")),
                       binder.sort_keys(rows.schema, window.sort_by, "sort_by")});
  }
  LengthCounter counter(binder, program.windows);
  for (cxl::RowProgram::Part& part : program.parts) counter.replace_in(part.statements);
  drop_unread_arrays(program);
  const bool makes_arrays = std::ranges::any_of(program.windows, gives_array);
  binder.window(rows, windows, program.windows, site,
                {.readers = makes_arrays ? &program.parts.front().statements : nullptr});
}

}  // namespace headrace
