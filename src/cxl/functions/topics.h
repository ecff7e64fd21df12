// The parts of the function table, a file each.
#pragma once

#include <span>

#include "cxl/function.h"

namespace headrace::cxl {

std::span<const Function> string_functions();
std::span<const Function> pattern_functions();
std::span<const Function> number_functions();
std::span<const Function> comparison_functions();
std::span<const Function> date_functions();
std::span<const Function> conversion_functions();
std::span<const Function> collection_functions();
std::span<const Function> path_functions();
std::span<const Function> inspection_functions();

/// `find` on a string. It shares its entry with `find` on an array.
BoundFunction bind_find_pattern(const CallSite& call);
/// `format`, which stands among the conversions.
BoundFunction bind_format(const CallSite& call);

/// What `to_string` gives, for one value and for a column of any kind.
std::string string_of(const Value& value);
Column strings_of(const Column& column);

}  // namespace headrace::cxl
