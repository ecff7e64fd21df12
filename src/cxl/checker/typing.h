// The typing rules that the checker needs beyond those in expr.h. Each raises E200.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "base/diagnostic.h"
#include "cxl/calls.h"
#include "cxl/expr.h"

namespace headrace::cxl {

ExprPtr make(Expr expr);
/// The same expression, written at another place.
ExprPtr placed(const ExprPtr& expr, Span span);
ExprPtr null_of(Kind kind, Span span);

/// `expr` as one of `kind`, which it must be, or `any`, or null. `user` is what needs it:
/// "`filter`".
ExprPtr require(ExprPtr expr, Kind kind, std::string_view user);
/// Converts both to the one kind in which they can be combined, where an int beside a float is
/// rounded if need be. `action` completes "cannot ...".
void unify_for_arithmetic(ExprPtr& a, ExprPtr& b, std::string_view action, const Span& span);
/// A `uint64` as an int, which fails the row if it is too large. Anything else stays as it is.
ExprPtr as_int(ExprPtr expr);
/// Converts a date, or a date_time without a zone, to the zone of a date_time beside it.
void share_zone(ExprPtr& a, ExprPtr& b);

/// Calls `bind`, which reads and may change `args`. If that raises, it tries again with the
/// lenient ones as `any`.
template <class Bind>
auto or_as_any(std::vector<ExprPtr>& args, Bind bind) {
  const auto is_lenient = [](const ExprPtr& arg) { return arg->type.is_lenient; };
  if (std::ranges::none_of(args, is_lenient)) return bind();
  const std::vector<ExprPtr> given = args;
  try {
    return bind();
  } catch (const Error& as_typed) {
    args = given;
    for (ExprPtr& arg : args) {
      if (is_lenient(arg)) arg = convert(arg, Kind::Any);
    }
    try {
      return bind();
    } catch (const Error&) {
      Diagnostic(as_typed.diagnostic()).raise();
    }
  }
}

/// The type of `+ - * / %`, whose operands it converts.
Type arithmetic_type(Op op, ExprPtr& a, ExprPtr& b, const Span& span);
/// Converts both to the one kind in which they can be combined.
void unify(ExprPtr& a, ExprPtr& b, std::string_view action, const Span& span);
[[noreturn]] void fail_operands(std::string_view action, const Expr& a, const Expr& b,
                                const Span& span, std::string help);

// Arrays and maps.

/// `container[key]`
ExprPtr element_of(ExprPtr container, ExprPtr key, const Span& span);
ExprPtr array_of(std::vector<ExprPtr> items, const Span& span);
/// Keys and values in turn.
ExprPtr map_from(std::vector<ExprPtr> entries, const Span& span);
/// What a closure or a loop over `arrays` reads.
Type element_type(const Expr& arrays);

/// For messages: "`price` is a float".
std::string described(const Expr& expr);

/// Whether the window function picks a row, from which the author then takes a field:
/// `lag(1).amount`.
bool picks_row(std::string_view window_function);
/// Whether it is `$window` or `$window.NAME`.
bool is_window(const syntax::Node& node);

}  // namespace headrace::cxl
