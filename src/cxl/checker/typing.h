// The typing rules that the checker needs beyond those in expr.h. Each raises E200.
#pragma once

#include <string>
#include <string_view>

#include "cxl/expr.h"

namespace headrace::cxl {

ExprPtr make(Expr expr);
/// The same expression, written at another place.
ExprPtr placed(const ExprPtr& expr, Span span);
ExprPtr null_of(Kind kind, Span span);

/// `expr` as one of `kind`, which it must be, or `any`, or null. `user` is what needs it:
/// "`filter`".
ExprPtr require(ExprPtr expr, Kind kind, std::string_view user);
/// Converts both to the one kind in which they can be combined. `action` completes "cannot ...".
void unify(ExprPtr& a, ExprPtr& b, std::string_view action, const Span& span);
/// As `unify`, for arithmetic, where an int beside a float is rounded if need be.
void unify_for_arithmetic(ExprPtr& a, ExprPtr& b, std::string_view action, const Span& span);

/// For messages: "`price` is a float".
std::string described(const Expr& expr);

}  // namespace headrace::cxl
