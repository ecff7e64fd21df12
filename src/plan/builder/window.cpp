#include <algorithm>
#include <utility>

#include "cxl/function.h"
#include "plan/builder/group_builder.h"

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

/// Replaces the length of a window's array by counts, which hold no array however large the group.
class LengthCounter {
 public:
  LengthCounter(const PlanBuilder& builder, std::span<const cxl::WindowCall> calls,
                TotalsBuilder& totals)
      : builder_(builder), calls_(calls), totals_(totals) {}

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
    // The argument is computed even where only rows are counted, as it may fail some of them.
    const Field arg = totals_.argument(call.args[0]);
    if (call.function == WindowFunction::Collect) return count(Over::Count, "count", {});
    cxl::ExprPtr values = count(Over::CountDistinct, "count_distinct", {arg});
    if (!arg.type.nullable && arg.type.kind != Kind::Null && arg.type.kind != Kind::Any)
      return values;
    // The array holds null as a value, but `count_distinct` passes over it.
    const cxl::ExprPtr rows = count(Over::Count, "count", {});
    const cxl::ExprPtr has_null =
        cxl::apply(cxl::Op::Less, {count(Over::Count, "count", {arg}), rows});
    const cxl::ExprPtr one_more =
        cxl::apply(cxl::Op::Add, {values, cxl::literal(Value(std::int64_t{1}))});
    return cxl::apply(cxl::Op::If, {has_null, one_more, values});
  }

  cxl::ExprPtr count(Over function, std::string_view name, std::vector<Field> args) {
    for (const Total& known : totals_.totals) {
      if (known.function == function && column_ids(known.args) == column_ids(args))
        return cxl::column(known.result);
    }
    const std::string names = builder_.plan().columns.names(column_ids(args));
    const Field& result =
        builder_.new_column(formatted("$window.{}({})", name, names), {Kind::Int});
    totals_.add(function, std::move(args), result);
    return cxl::column(result);
  }

  const PlanBuilder& builder_;
  std::span<const cxl::WindowCall> calls_;
  TotalsBuilder& totals_;
};

/// Removes the calls whose arrays the program no longer reads.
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

void PlanBuilder::window(Relation& rows, std::vector<ColumnId> keys, std::vector<SortKey> order,
                         cxl::RowProgram& program, const FailureSite& site) const {
  std::vector<cxl::WindowCall>& calls = program.windows;
  if (calls.empty()) return;
  GroupBuilder groups(*this, rows, std::move(keys), std::move(order), "the window");
  LengthCounter counter(*this, calls, groups.totals());
  for (cxl::RowProgram::Part& part : program.parts) counter.replace_in(part.statements);
  drop_unread_arrays(program);
  for (cxl::WindowCall& call : calls) {
    if (call.function == WindowFunction::Any || call.function == WindowFunction::Every) {
      call.args[0] = cxl::apply(cxl::Op::Equal, {call.args[0], cxl::literal(Value(true))});
    }
    if (const std::optional<Over> function = as_total(call.function)) {
      groups.totals().add({*function, call.args, call.result, call.span});
      if (call.function == WindowFunction::Distinct)
        groups.window().without_repeats.insert(call.result.id);
      continue;
    }
    std::optional<Field> arg;
    if (!call.args.empty()) arg = groups.totals().argument(call.args[0]);
    groups.window().running.push_back({call.function, arg, call.offset, call.result, call.span});
  }
  groups.add_window(site);
  // A group's rows share its array, but a sort would copy it for each. So it is used first.
  if (std::ranges::any_of(calls, gives_array))
    compute(rows, std::exchange(program.parts.front().statements, {}), site);
  groups.end_in_row_sequence();
}

}  // namespace headrace
