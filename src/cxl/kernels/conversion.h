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

/// Absent also for an int that no float equals.
std::optional<Value> converted(const Value& value, Kind to);
Column converted(const Column& column, Kind to, RowFailures& failures);

/// Whether `nearest_floats` surely changes none of these ints. One fast pass, for the usual case.
bool all_fit_floats(const Column& ints);
Column nearest_floats(const Column& ints);
RowFailure changed_by_float(Row row, std::int64_t number);

/// Converts two values of `any` columns, neither null, to one kind. Returns whether they have one.
/// As in typed arithmetic, an int is rounded to a float, and a float joins a decimal only if it is
/// a constant.
bool unify_values(Value& a, bool a_is_constant, Value& b, bool b_is_constant);

/// For messages: "an int", "a date", "null".
std::string with_article(Kind kind);

}  // namespace headrace::cxl
