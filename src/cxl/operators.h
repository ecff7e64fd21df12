// How operators are spelt and how tightly they bind, for the parser and the printer.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "cxl/expr.h"

namespace headrace::cxl {

/// Loosest first.
enum class Precedence : std::uint8_t {
  If,
  Coalesce,
  Or,
  And,
  Not,
  Comparison,
  Sum,
  Product,
  Negate,
  Suffix,
};

constexpr Precedence tighter(Precedence precedence) {
  return static_cast<Precedence>(static_cast<int>(precedence) + 1);
}

struct Operator {
  Op op;
  std::string_view spelling;
  Precedence precedence;
};

inline constexpr auto kInfixOperators = std::to_array<Operator>({
    {Op::Coalesce, "??", Precedence::Coalesce},
    {Op::Or, "or", Precedence::Or},
    {Op::And, "and", Precedence::And},
    {Op::Equal, "==", Precedence::Comparison},
    {Op::NotEqual, "!=", Precedence::Comparison},
    {Op::Less, "<", Precedence::Comparison},
    {Op::LessOrEqual, "<=", Precedence::Comparison},
    {Op::Greater, ">", Precedence::Comparison},
    {Op::GreaterOrEqual, ">=", Precedence::Comparison},
    {Op::Add, "+", Precedence::Sum},
    {Op::Subtract, "-", Precedence::Sum},
    {Op::Multiply, "*", Precedence::Product},
    {Op::Divide, "/", Precedence::Product},
    {Op::Modulo, "%", Precedence::Product},
});

constexpr const Operator* find_infix(Op op) {
  for (const Operator& candidate : kInfixOperators) {
    if (candidate.op == op) return &candidate;
  }
  return nullptr;
}

constexpr bool is_arithmetic(Op op) { return op >= Op::Add && op <= Op::Modulo; }
constexpr bool is_comparison(Op op) { return op >= Op::Equal && op <= Op::GreaterOrEqual; }
constexpr bool is_equality(Op op) { return op == Op::Equal || op == Op::NotEqual; }

/// The same comparison with its sides swapped.
constexpr Op mirrored(Op op) {
  switch (op) {
    case Op::Less: return Op::Greater;
    case Op::LessOrEqual: return Op::GreaterOrEqual;
    case Op::Greater: return Op::Less;
    case Op::GreaterOrEqual: return Op::LessOrEqual;
    default: return op;
  }
}

/// The comparison that is true where `op` is false, NaN aside.
constexpr Op opposite(Op op) {
  switch (op) {
    case Op::Less: return Op::GreaterOrEqual;
    case Op::LessOrEqual: return Op::Greater;
    case Op::Greater: return Op::LessOrEqual;
    case Op::GreaterOrEqual: return Op::Less;
    case Op::Equal: return Op::NotEqual;
    default: return Op::Equal;
  }
}

/// Whether the expression gives `column` a meaning of its own, in its arguments.
constexpr bool binds_column(Op op) {
  return op == Op::Closure || op == Op::Match || op == Op::Comprehension;
}

}  // namespace headrace::cxl
