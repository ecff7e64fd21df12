// The conversions that the checker adds. Casts that an author writes are functions.
#pragma once

#include <optional>
#include <string>

#include "column/column.h"
#include "column/row_failures.h"

namespace headrace::cxl {

/// Whether some value of kind `from` converts.
bool is_convertible(Kind from, Kind to);
bool conversion_can_fail(Kind from, Kind to);

std::optional<Value> converted(const Value& value, Kind to);
Column converted(const Column& column, Kind to, RowFailures& failures);

/// Converts two values of `any` columns, neither null, to one kind. Returns whether they have one.
/// A float joins a decimal only if it is a constant, as in a typed expression.
bool unify_values(Value& a, bool a_is_constant, Value& b, bool b_is_constant);

/// For messages: "an int", "a date", "null".
std::string with_article(Kind kind);

}  // namespace headrace::cxl
