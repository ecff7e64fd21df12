// Walks an expression once for each batch, and leaves the rows to the kernels. Operands are
// computed left to right, so a row reports the failure that it would meet first on its own.
#include "cxl/evaluate.h"

#include <algorithm>
#include <utility>

#include "base/diagnostic.h"
#include "cxl/elements.h"
#include "cxl/function.h"
#include "cxl/kernels/conversion.h"
#include "cxl/kernels/operators.h"
#include "cxl/operators.h"

namespace headrace::cxl {
namespace {

Operand compute(const Expr& expr, const Batch& batch, RowFailures& failures);

/// `single` has one row, which stands for all `size`.
Operand constant(Column single, std::size_t size) {
  if (single.is_null(0)) return {Column::nulls(single.kind(), size)};
  return {std::move(single), true};
}

Column dense(Operand operand, std::size_t size) {
  if (!operand.is_constant) return std::move(operand.column);
  return Column::constant(operand.kind(), operand.value(0), size);
}

/// Whether computing `expr` for rows that do not need it costs less than gathering those that do.
/// Such rows may overflow, which is rare, but must not be what a guard is there to keep out.
bool is_cheap(const Expr& expr, int& budget) {
  if (expr.op == Op::Literal || expr.op == Op::Column) return true;
  if (--budget < 0 || expr.op > Op::If || is_boxed(expr.args[0]->type.kind)) return false;
  const Kind kind = expr.type.kind;
  if (is_boxed(kind) || (is_arithmetic(expr.op) && kind != Kind::Int && kind != Kind::Float)) {
    return false;
  }
  if ((expr.op == Op::Divide || expr.op == Op::Modulo) && expr.args[1]->op != Op::Literal) {
    return false;
  }
  return std::ranges::all_of(expr.args, [&](const ExprPtr& arg) { return is_cheap(*arg, budget); });
}

/// `expr` for the rows of the mask `needed`. The others cannot fail, and get any value.
Operand compute_where(const Expr& expr, const Batch& batch, const Column& needed,
                      RowFailures& failures) {
  constexpr int kCheapOperations = 8;
  RowFailures failed;
  if (int budget = kCheapOperations; is_cheap(expr, budget)) {
    Operand all = compute(expr, batch, failed);
    for (RowFailure& failure : failed.all()) {
      if (needed.values<bool>()[failure.row]) failures.add(std::move(failure));
    }
    return all;
  }
  const std::vector<Row> rows = true_rows(needed);
  if (rows.size() == batch.size()) return compute(expr, batch, failures);
  if (rows.empty()) return {Column::nulls(expr.type.kind, batch.size())};
  Operand some = compute(expr, batch.select(rows), failed);
  failures.add_selected(std::move(failed), rows);
  if (some.is_constant) return some;
  std::vector<Row> places(batch.size());
  for (Row i = 0; i < rows.size(); ++i) places[rows[i]] = i;
  return {take(some.column, places)};
}

Operand connective(const Expr& expr, const Batch& batch, RowFailures& failures) {
  const bool decisive = expr.op == Op::Or;
  const Column left = evaluate(*expr.args[0], batch, failures);
  const Column undecided = logical_not(rows_where(left, decisive));
  Operand right = compute_where(*expr.args[1], batch, undecided, failures);
  return {connect(left, dense(std::move(right), batch.size()), decisive)};
}

Operand conditional(const Expr& expr, const Batch& batch, RowFailures& failures) {
  const Column holds = rows_where(evaluate(*expr.args[0], batch, failures), true);
  const Operand chosen = compute_where(*expr.args[1], batch, holds, failures);
  const Operand other = compute_where(*expr.args[2], batch, logical_not(holds), failures);
  return {choose(holds, chosen, other)};
}

Operand coalesce(const Expr& expr, const Batch& batch, RowFailures& failures) {
  Operand value = compute(*expr.args[0], batch, failures);
  if (value.null_mask() == nullptr) return value;
  const Column missing = null_rows(value.column);
  return {choose(missing, compute_where(*expr.args[1], batch, missing, failures), value)};
}

Operand match(const Expr& expr, const Batch& batch, RowFailures& failures) {
  Column subject = evaluate(*expr.args[0], batch, failures);
  Batch with_subject = batch;
  with_subject.set(expr.column, std::move(subject));
  return compute(*expr.args[1], with_subject, failures);
}

Operand element(const Expr& expr, const Batch& batch, RowFailures& failures) {
  const Operand containers = compute(*expr.args[0], batch, failures);
  const Operand keys = containers.null_mask() == nullptr
                           ? compute(*expr.args[1], batch, failures)
                           : compute_where(*expr.args[1], batch,
                                           logical_not(null_rows(containers.column)), failures);
  return {index(containers, keys, batch.size())};
}

Column call(const Expr& expr, std::span<Operand> operands, std::size_t size,
            RowFailures& failures) {
  std::vector<Column> args;
  args.reserve(operands.size());
  for (Operand& operand : operands) args.push_back(dense(std::move(operand), size));
  Column result = expr.function->kernel(args, failures);
  HEADRACE_CHECK(result.kind() == expr.type.kind && result.size() == size);
  return result;
}

/// Some operand is not constant, unless there are none.
Column run_kernel(const Expr& expr, std::span<Operand> operands, std::size_t size,
                  RowFailures& failures) {
  if (is_arithmetic(expr.op)) return arithmetic(expr, operands[0], operands[1], failures);
  if (is_comparison(expr.op)) return comparison(expr.op, operands[0], operands[1], failures);
  switch (expr.op) {
    case Op::Convert:
      return expr.rounds ? nearest_floats(operands[0].column)
                         : converted(operands[0].column, expr.type.kind, failures);
    case Op::Negate: return negate(operands[0].column, failures);
    case Op::Not: return logical_not(operands[0].column);
    case Op::Array: return build_arrays(operands, size, failures);
    case Op::Map: return build_maps(operands, size, failures);
    default: return call(expr, operands, size, failures);
  }
}

/// Runs an operation on constants once, whatever the size of the batch.
Operand run_once(const Expr& expr, std::span<Operand> operands, std::size_t size,
                 RowFailures& failures) {
  if (!operands.empty()) operands.front().is_constant = false;
  RowFailures failed;
  Column single = run_kernel(expr, operands, 1, failed);
  for (Row row = 0; !failed.empty() && row < size; ++row) {
    RowFailure failure = failed.all().front();
    failure.row = row;
    failures.add(std::move(failure));
  }
  return constant(std::move(single), size);
}

/// An operation that needs all its operands for all rows.
Operand strict(const Expr& expr, const Batch& batch, RowFailures& failures) {
  std::vector<Operand> operands;
  operands.reserve(expr.args.size());
  for (const ExprPtr& arg : expr.args) {
    if (arg->op != Op::Closure) {
      operands.push_back(compute(*arg, batch, failures));
      continue;
    }
    const bool until_true =
        find_function(expr.function->name)->closure == Function::Closure::UntilTrue;
    operands.push_back(
        {apply_closure(*arg, dense(operands.front(), batch.size()), until_true, batch, failures)});
  }
  if (std::ranges::all_of(operands, &Operand::is_constant)) {
    return run_once(expr, operands, batch.size(), failures);
  }
  return {run_kernel(expr, operands, batch.size(), failures)};
}

Operand dispatch(const Expr& expr, const Batch& batch, RowFailures& failures) {
  switch (expr.op) {
    case Op::Literal:
      return constant(Column::constant(expr.type.kind, expr.literal, 1), batch.size());
    case Op::Column: return {batch[expr.column]};
    case Op::And:
    case Op::Or: return connective(expr, batch, failures);
    case Op::If: return conditional(expr, batch, failures);
    case Op::Coalesce: return coalesce(expr, batch, failures);
    case Op::Match: return match(expr, batch, failures);
    case Op::Index: return element(expr, batch, failures);
    case Op::Comprehension: return {comprehend(expr, batch, failures)};
    default: return strict(expr, batch, failures);
  }
}

Operand compute(const Expr& expr, const Batch& batch, RowFailures& failures) {
  const std::size_t known = failures.size();
  Operand result = dispatch(expr, batch, failures);
  for (RowFailure& failure : failures.all().subspan(known)) {
    if (!failure.span) failure.span = expr.span;
  }
  return result;
}

}  // namespace

Column evaluate(const Expr& expr, const Batch& batch, RowFailures& failures) {
  if (batch.empty()) return Column::allocate(expr.type.kind, 0);
  return dense(compute(expr, batch, failures), batch.size());
}

std::vector<Row> select(const Expr& condition, const Batch& batch, RowFailures& failures) {
  std::vector<Row> rows = true_rows(evaluate(condition, batch, failures));
  if (!failures.empty()) std::erase_if(rows, [&](Row row) { return failures.has(row); });
  return rows;
}

}  // namespace headrace::cxl
