// The typing rules that the checker needs beyond those in expr.h. Each raises E200.
#pragma once

#include <string>
#include <string_view>
#include <vector>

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
/// Converts both to the one kind in which they can be combined. `action` completes "cannot ...".
void unify(ExprPtr& a, ExprPtr& b, std::string_view action, const Span& span);
/// As `unify`, for arithmetic, where an int beside a float is rounded if need be.
void unify_for_arithmetic(ExprPtr& a, ExprPtr& b, std::string_view action, const Span& span);

/// For messages: "`price` is a float".
std::string described(const Expr& expr);

// The names, arguments and result types of aggregate and window functions. Faults raise E200, and
// an unknown name E203. The caller names the result and gives it a column.

std::vector<std::string> aggregate_function_names();
AggregateCall bind_aggregate(const Name& name, std::vector<ExprPtr> args, const Span& span);

/// Whether the function picks a row, from which the author then takes a field: `lag(1).amount`.
bool picks_row(std::string_view window_function);
/// If the function picks a row, the field is the last of `args`. `not_exists` binds as `any`.
WindowCall bind_window(const Name& name, std::vector<ExprPtr> args, const Span& span);

}  // namespace headrace::cxl
