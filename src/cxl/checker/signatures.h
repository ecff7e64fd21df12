// The names, arguments and result types of aggregate and window functions. Faults raise E200, and
// an unknown name E203. The caller names the result and gives it a column.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cxl/calls.h"

namespace headrace::cxl {

std::vector<std::string> aggregate_function_names();
AggregateCall bind_aggregate(const Name& name, std::vector<ExprPtr> args, const Span& span);

/// Whether the function picks a row, from which the author then takes a field: `lag(1).amount`.
bool picks_row(std::string_view window_function);
/// If the function picks a row, the field is the last of `args`. `not_exists` binds as `any`.
WindowCall bind_window(const Name& name, std::vector<ExprPtr> args, const Span& span);

}  // namespace headrace::cxl
