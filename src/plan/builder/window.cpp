#include "plan/builder/window.h"

#include <algorithm>
#include <utility>

#include "cxl/function.h"
#include "plan/builder/groups.h"
#include "plan/builder/totals.h"

namespace headrace {
namespace {

using Over = cxl::AggregateFunction;
using cxl::WindowFunction;

/// For a function that has one value for the whole partition.
std::optional<Over> as_total(WindowFunction function) {
  switch (function) {
    case WindowFunction::Count: return Over::Count;
    case WindowFunction::Sum: return Over::Sum;
    case WindowFunction::Avg: return Over::Avg;
    case WindowFunction::Min:
    case WindowFunction::Every: return Over::Min;
    case WindowFunction::Max:
    case WindowFunction::Any: return Over::Max;
    case WindowFunction::Collect:
    case WindowFunction::Distinct: return Over::Collect;
    case WindowFunction::FirstValue: return Over::First;
    case WindowFunction::LastValue: return Over::Last;
    default: return std::nullopt;
  }
}

bool gives_array(const cxl::WindowCall& call) {
  return call.function == WindowFunction::Collect || call.function == WindowFunction::Distinct;
}

bool depends_on_order(const cxl::WindowCall& call) {
  const std::optional<Over> total = as_total(call.function);
  return !total || total == Over::Collect || total == Over::First || total == Over::Last;
}

/// In SQL the same words give a running total.
void warn_of_idle_order(const Binder& binder, const TransformSpec::Window& window,
                        std::span<const cxl::WindowCall> calls) {
  const auto sum = std::ranges::find(calls, WindowFunction::Sum, &cxl::WindowCall::function);
  if (window.sort_by.empty() || sum == calls.end() || std::ranges::any_of(calls, depends_on_order))
    return;
  binder.plan().warnings.push_back(
      Diagnostic::warning("W580", formatted("`sort_by` of `{}` has no effect", binder.name()))
          .at(sum->span, "this covers the whole partition")
          .help("remove `sort_by`, or write `$window.cumulative_sum` for a running total"));
}

/// Replaces the length of a window's array by counts, which hold no array however large the group.
class LengthCounter {
 public:
  LengthCounter(const Binder& binder, std::span<const cxl::WindowCall> calls, Window& window,
                cxl::Statements& arguments)
      : binder_(binder), calls_(calls), window_(window), arguments_(arguments) {}

  void replace_in(cxl::Statements& statements) {
    for (cxl::Statement& statement : statements) {
      statement.expr = replaced(statement.expr);
      if (statement.guard) statement.guard = replaced(statement.guard);
      replace_in(statement.body);
    }
  }

 private:
  cxl::ExprPtr replaced(const cxl::ExprPtr& expr) {
    if (const cxl::WindowCall* call = measured_by(*expr)) return length_of(*call);
    std::vector<cxl::ExprPtr> args = expr->args;
    for (cxl::ExprPtr& arg : args) arg = replaced(arg);
    if (args == expr->args) return expr;
    auto changed = std::make_shared<cxl::Expr>(*expr);
    changed->args = std::move(args);
    return changed;
  }

  const cxl::WindowCall* measured_by(const cxl::Expr& expr) const {
    if (expr.op != cxl::Op::Call || expr.function->name != "length") return nullptr;
    const auto call = std::ranges::find_if(calls_, [&](const cxl::WindowCall& each) {
      return gives_array(each) && expr.args[0]->op == cxl::Op::Column &&
             expr.args[0]->column == each.result.id;
    });
    return call == calls_.end() ? nullptr : &*call;
  }

  cxl::ExprPtr length_of(const cxl::WindowCall& call) {
    // Even where only rows are counted, the argument may fail some.
    const Field arg = argument_column(binder_, call.args[0], arguments_);
    if (call.function == WindowFunction::Collect) return count(Over::Count, "count", {});
    cxl::ExprPtr values = count(Over::CountDistinct, "count_distinct", {arg});
    if (!arg.type.nullable && arg.type.kind != Kind::Null && arg.type.kind != Kind::Any)
      return values;
    // Null is one more value.
    const cxl::ExprPtr rows = count(Over::Count, "count", {});
    const cxl::ExprPtr has_null =
        cxl::apply(cxl::Op::Less, {count(Over::Count, "count", {arg}), rows});
    const cxl::ExprPtr one_more =
        cxl::apply(cxl::Op::Add, {values, cxl::literal(Value(std::int64_t{1}))});
    return cxl::apply(cxl::Op::If, {has_null, one_more, values});
  }

  cxl::ExprPtr count(Over function, std::string_view name, std::vector<Field> args) {
    for (const Total& known : window_.totals) {
      if (known.function == function && ids_of(known.args) == ids_of(args))
        return cxl::column(known.result);
    }
    const Field& result = binder_.new_column(
        formatted("$window.{}({})", name, binder_.plan().columns.names(ids_of(args))), {Kind::Int});
    window_.totals.push_back(total_of(binder_, function, std::move(args), result));
    return cxl::column(result);
  }

  const Binder& binder_;
  std::span<const cxl::WindowCall> calls_;
  Window& window_;
  cxl::Statements& arguments_;
};

/// The arrays' calls that the program no longer reads go.
void drop_unread_arrays(cxl::RowProgram& program) {
  ColumnSet read;
  for (const cxl::RowProgram::Part& part : program.parts) {
    for (const cxl::Statement& statement : part.statements)
      read.insert(cxl::columns_read(statement));
  }
  std::erase_if(program.windows, [&](const cxl::WindowCall& call) {
    return gives_array(call) && !read.contains(call.result.id);
  });
}

}  // namespace

StepId bind_window(const Binder& binder, const TransformSpec::Window& window,
                   cxl::RowProgram& program, const Stream& input, const FailureSite& site) {
  std::vector<ColumnId> keys = ids_of(binder.fields(input.schema, window.group_by, "group_by"));
  std::vector<SortKey> order = binder.sort_keys(input.schema, window.sort_by, "sort_by");
  std::vector<cxl::WindowCall>& calls = program.windows;
  if (calls.empty()) return input.step;
  warn_of_idle_order(binder, window, calls);

  GroupSteps steps(binder, input, std::move(keys), std::move(order), "the window");
  cxl::Statements arguments;
  LengthCounter counter(binder, calls, steps.window(), arguments);
  for (cxl::RowProgram::Part& part : program.parts) counter.replace_in(part.statements);
  drop_unread_arrays(program);
  for (cxl::WindowCall& call : calls) {
    if (call.function == WindowFunction::Any || call.function == WindowFunction::Every) {
      call.args[0] = cxl::apply(cxl::Op::Equal, {call.args[0], cxl::literal(Value(true))});
    }
    if (const std::optional<Over> function = as_total(call.function)) {
      steps.window().totals.push_back(
          make_total(binder, {*function, call.args, call.result, call.span}, arguments));
      if (call.function == WindowFunction::Distinct)
        steps.window().without_repeats.insert(call.result.id);
      continue;
    }
    std::optional<Field> arg;
    if (!call.args.empty()) arg = argument_column(binder, call.args[0], arguments);
    steps.window().running.push_back({call.function, arg, call.offset, call.result, call.span});
  }
  steps.add_window(std::move(arguments), site);
  // A group's rows share its array, but a sort would copy it for each. So it is used first.
  if (std::ranges::any_of(calls, gives_array))
    steps.compute(std::exchange(program.parts.front().statements, {}), site);
  return steps.in_row_sequence();
}

}  // namespace headrace
