// The one printer of CXL, for pipeline files, plans and messages.
#pragma once

#include <string>
#include <string_view>

#include "cxl/syntax/tree.h"

namespace headrace::cxl::syntax {

/// Text that parses to the same meaning. A node that has text of its own is given as it stands.
std::string to_text(const Node& node);
/// For a program that a front end has built, which has no `use`, `emit each`, `trace` or `fn`.
std::string to_text(const Program& program);

std::string literal_text(const Value& value);
/// In backticks if need be.
std::string name_text(std::string_view name);

}  // namespace headrace::cxl::syntax
