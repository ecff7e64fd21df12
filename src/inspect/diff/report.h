// The result of a comparison, for a person to read.
#pragma once

#include <array>
#include <string>

#include "inspect/diff/diff.h"

namespace headrace {

/// What the two sides are called. Both are printable.
using SideNames = std::array<std::string, 2>;

/// Whole lines, or nothing if the sides are equal.
std::string describe_differences(const DiffResult& result, const SideNames& names);
/// One line, without its end.
std::string verdict(const DiffRequest& request, const DiffResult& result, const SideNames& names);

}  // namespace headrace
