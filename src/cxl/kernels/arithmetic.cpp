// The loops run over every row, nulls included, and only note whether any had trouble. A second
// pass, rarely needed, finds which.
#include "cxl/kernels/operators.h"

#include <cmath>
#include <limits>
#include <utility>

#include "base/buffer.h"
#include "base/strings.h"
#include "column/decimal.h"
#include "column/print.h"
#include "cxl/kernels/conversion.h"
#include "cxl/kernels/narrow_decimals.h"
#include "cxl/limits.h"
#include "cxl/operators.h"

namespace headrace::cxl {
namespace {

using Int = std::int64_t;
/// Not zero if an operation failed. As wide as the numbers, so that the loops vectorise.
using Trouble = std::uint64_t;

constexpr Int kSmallestInt = std::numeric_limits<Int>::min();

template <Op op>
Trouble compute(Int a, Int b, Int& result) {
  const auto x = static_cast<std::uint64_t>(a);
  const auto y = static_cast<std::uint64_t>(b);
  if constexpr (op == Op::Add) {
    result = static_cast<Int>(x + y);
    return ((x ^ (x + y)) & (y ^ (x + y))) >> 63;
  } else if constexpr (op == Op::Subtract) {
    result = static_cast<Int>(x - y);
    return ((x ^ y) & (x ^ (x - y))) >> 63;
  } else if constexpr (op == Op::Multiply) {
    return __builtin_mul_overflow(a, b, &result);
  } else if constexpr (op == Op::Divide) {
    const bool fails = b == 0 || (b == -1 && a == kSmallestInt);
    result = fails ? 0 : a / b;
    return fails;
  } else {
    result = b == 0 || b == -1 ? 0 : a % b;
    return b == 0;
  }
}

template <Op op>
Trouble compute(double a, double b, double& result) {
  if constexpr (op == Op::Add) result = a + b;
  if constexpr (op == Op::Subtract) result = a - b;
  if constexpr (op == Op::Multiply) result = a * b;
  if constexpr (op == Op::Divide) result = a / b;
  if constexpr (op == Op::Modulo) result = std::fmod(a, b);
  return op == Op::Divide && b == 0;
}

template <Op op>
[[gnu::noinline]] Trouble compute_wide(const Decimal& a, const Decimal& b, Decimal& result) {
  std::optional<Decimal> exact;
  if constexpr (op == Op::Add) exact = decimal::add(a, b);
  if constexpr (op == Op::Subtract) exact = decimal::subtract(a, b);
  if constexpr (op == Op::Multiply) exact = decimal::multiply(a, b);
  if constexpr (op == Op::Divide) exact = decimal::divide(a, b);
  if constexpr (op == Op::Modulo) exact = decimal::remainder(a, b);
  result = exact.value_or(Decimal(0, 0));
  return !exact;
}

template <Op op>
[[gnu::always_inline]] inline Trouble compute(const Decimal& a, const Decimal& b, Decimal& result) {
  if constexpr (op == Op::Add || op == Op::Subtract) {
    if (narrow::add<op == Op::Subtract>(a, b, result)) [[likely]]
      return 0;
  } else if constexpr (op == Op::Multiply) {
    if (narrow::multiply(a, b, result)) [[likely]]
      return 0;
  }
  return compute_wide<op>(a, b, result);
}

RowFailure arithmetic_failure(Row row, Op op, const Value& a, const Value& b) {
  const std::string sum = formatted("{} {} {}", to_text(a), find_infix(op)->spelling, to_text(b));
  if ((op == Op::Divide || op == Op::Modulo) && std::is_eq(compare(b, Value(Int{0})))) {
    return {.row = row, .message = "division by zero", .value = sum};
  }
  return {.row = row,
          .message = a.kind() == Kind::Int ? "integer overflow" : "decimal overflow",
          .value = sum};
}

template <Op op, class T>
Column numbers(const Operand& a, const Operand& b, RowFailures& failures) {
  Column result = allocate_result(a.kind(), a, b);
  T* const out = result.mutable_values<T>().data();
  const std::size_t size = result.size();
  const Trouble trouble = with_arrays<T>(a, b, [out, size](auto left, auto right) {
    Trouble any = 0;
    for (std::size_t row = 0; row < size; ++row)
      any |= compute<op>(left[row], right[row], out[row]);
    return any;
  });
  for (Row row = 0; trouble != 0 && row < size; ++row) {
    if (!result.is_null(row) && compute<op>(a.column.values<T>()[a.place(row)],
                                            b.column.values<T>()[b.place(row)], out[row]) != 0) {
      failures.add(arithmetic_failure(row, op, a.value(row), b.value(row)));
    }
  }
  return result;
}

RowFailure too_long(Row row) {
  return {.row = row,
          .message = formatted("the joined string is longer than {}", byte_size(kMaxBuiltBytes))};
}

Column join_strings(const Operand& a, const Operand& b, bool is_limited, RowFailures& failures) {
  Column result = allocate_result(Kind::String, a, b);
  Text* const out = result.mutable_values<Text>().data();
  TextArena& arena = result.arena();
  with_arrays<Text>(a, b, [&](auto left, auto right) {
    for (Row row = 0; row < result.size(); ++row) {
      out[row] = kEmptyText;
      if (result.is_null(row)) continue;
      const std::size_t size = left[row].size() + right[row].size();
      if (size > kMaxBuiltBytes && is_limited) {
        failures.add(too_long(row));
        continue;
      }
      char* const joined = arena.allocate(size);
      copy_text(copy_text(joined, left[row]), right[row]);
      out[row] = {joined, size};
    }
  });
  return result;
}

template <Op op, class T>
Value number(Row row, const Value& a, const Value& b, RowFailures& failures) {
  T result;
  if (compute<op>(a.as<T>(), b.as<T>(), result) != 0) {
    failures.add(arithmetic_failure(row, op, a, b));
  }
  return Value(result);
}

Value time_value(Op op, Row row, const Value& a, const Value& b, RowFailures& failures) {
  RowFailures failed;
  const Column result = time_arithmetic(op, {Column::constant(a.kind(), a, 1)},
                                        {Column::constant(b.kind(), b, 1)}, failed);
  failures.add_selected(std::move(failed), {&row, 1});
  return result.value(0);
}

template <Op op>
Value boxed_result(Row row, const Operand& left, const Operand& right, RowFailures& failures) {
  Value a = left.boxed(row);
  Value b = right.boxed(row);
  if (time_result(op, a.kind(), b.kind())) return time_value(op, row, a, b, failures);
  if (unify_values(a, left.is_written, b, right.is_written)) {
    if (a.kind() == Kind::Int) return number<op, Int>(row, a, b, failures);
    if (a.kind() == Kind::Float) return number<op, double>(row, a, b, failures);
    if (a.kind() == Kind::Decimal) return number<op, Decimal>(row, a, b, failures);
    if (a.kind() == Kind::String && op == Op::Add) {
      const std::string joined = a.as<std::string>() + b.as<std::string>();
      if (joined.size() <= kMaxBuiltBytes) return Value(joined);
      failures.add(too_long(row));
      return {};
    }
  }
  failures.add({.row = row,
                .message = formatted("cannot apply `{}` to {} and {}", find_infix(op)->spelling,
                                     kind_name(a.kind()), kind_name(b.kind())),
                .value = to_text(is_numeric(a.kind()) ? b : a)});
  return {};
}

template <Op op>
Column by_kind(const Operand& a, const Operand& b, RowFailures& failures) {
  if (a.kind() == Kind::Int) return numbers<op, Int>(a, b, failures);
  if (a.kind() == Kind::Float) return numbers<op, double>(a, b, failures);
  if (a.kind() == Kind::Decimal) return numbers<op, Decimal>(a, b, failures);
  Column result = allocate_result(Kind::Any, a, b);
  for (Row row = 0; row < result.size(); ++row) {
    if (!result.is_null(row)) result.set(row, boxed_result<op>(row, a, b, failures));
  }
  return result;
}

template <class T>
T negated(T value, Row row, bool is_null, RowFailures& failures) {
  if constexpr (std::is_same_v<T, Decimal>) {
    return {-value.coefficient(), value.scale()};
  } else {
    if (std::is_integral_v<T> && value == static_cast<T>(kSmallestInt)) [[unlikely]] {
      if (!is_null) {
        failures.add({.row = row, .message = "integer overflow", .value = to_text(Value(value))});
      }
      return value;
    }
    return -value;
  }
}

template <class T>
void negate_each(const Column& column, Column& result, RowFailures& failures) {
  const std::span<const T> values = column.values<T>();
  T* const out = result.mutable_values<T>().data();
  for (Row row = 0; row < values.size(); ++row) {
    out[row] = negated(values[row], row, column.is_null(row), failures);
  }
}

Value negated_value(const Value& value, Row row, RowFailures& failures) {
  switch (value.kind()) {
    case Kind::Int: return Value(negated(value.as<Int>(), row, false, failures));
    case Kind::Duration: return {Kind::Duration, negated(value.as<Int>(), row, false, failures)};
    case Kind::Float: return Value(-value.as<double>());
    case Kind::Decimal: return Value(negated(value.as<Decimal>(), row, false, failures));
    case Kind::Null: return {};
    default:
      failures.add(
          {.row = row,
           .message = formatted("`-` needs a number, found {}", with_article(value.kind())),
           .value = to_text(value)});
      return {};
  }
}

}  // namespace

Column arithmetic(const Expr& expr, const Operand& a, const Operand& b, RowFailures& failures) {
  if (a.kind() == Kind::Null) return Column::nulls(Kind::Null, size_of(a, b));
  if (time_result(expr.op, a.kind(), b.kind())) return time_arithmetic(expr.op, a, b, failures);
  if (a.kind() == Kind::String) {
    // Only strings that both come from rows can double from one statement to the next.
    const bool is_limited = expr.args[0]->op != Op::Literal && expr.args[1]->op != Op::Literal;
    return join_strings(a, b, is_limited, failures);
  }
  switch (expr.op) {
    case Op::Add: return by_kind<Op::Add>(a, b, failures);
    case Op::Subtract: return by_kind<Op::Subtract>(a, b, failures);
    case Op::Multiply: return by_kind<Op::Multiply>(a, b, failures);
    case Op::Divide: return by_kind<Op::Divide>(a, b, failures);
    default: return by_kind<Op::Modulo>(a, b, failures);
  }
}

Column negate(const Column& numbers, RowFailures& failures) {
  if (numbers.kind() == Kind::Null) return numbers;
  Column result = Column::allocate(numbers.kind(), numbers.size());
  result.add_nulls_of(numbers);
  switch (numbers.kind()) {
    case Kind::Int:
    case Kind::Duration: negate_each<Int>(numbers, result, failures); break;
    case Kind::Float: negate_each<double>(numbers, result, failures); break;
    case Kind::Decimal: negate_each<Decimal>(numbers, result, failures); break;
    default:
      for (Row row = 0; row < numbers.size(); ++row) {
        result.set(row, negated_value(numbers.value(row), row, failures));
      }
  }
  return result;
}

}  // namespace headrace::cxl
