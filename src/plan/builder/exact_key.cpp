#include "plan/builder/exact_key.h"

#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>

#include "cxl/functions/overload.h"

namespace headrace {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

double float_below(std::int64_t number) {
  const auto nearest = static_cast<double>(number);
  return static_cast<Int128>(nearest) > number ? std::nextafter(nearest, -kInfinity) : nearest;
}

double float_above(std::int64_t number) {
  const auto nearest = static_cast<double>(number);
  return static_cast<Int128>(nearest) < number ? std::nextafter(nearest, kInfinity) : nearest;
}

std::optional<double> equal_float(std::int64_t number) {
  return is_exact_float(number) ? std::optional(static_cast<double>(number)) : std::nullopt;
}

template <auto Function>
cxl::ExprPtr call(std::string_view name, cxl::ExprPtr number) {
  const Type type{Kind::Float, true};
  const Span span = number->span;
  return std::make_shared<const cxl::Expr>(
      cxl::Expr{.op = cxl::Op::Call,
                .type = type,
                .args = {std::move(number)},
                .span = span,
                .function = std::make_shared<const cxl::BoundFunction>(
                    name, type, false, cxl::each_row<Function>().kernel)});
}

}  // namespace

cxl::ExprPtr float_key(cxl::ExprPtr number, cxl::Op op) {
  if (op == cxl::Op::Equal) return call<equal_float>("equal_float", std::move(number));
  if (op == cxl::Op::Less || op == cxl::Op::GreaterOrEqual) {
    return call<float_below>("float_below", std::move(number));
  }
  return call<float_above>("float_above", std::move(number));
}

}  // namespace headrace
