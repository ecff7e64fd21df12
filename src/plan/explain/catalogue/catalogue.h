// Every code that a diagnostic can have. A test finds any in the source that is not here.
#pragma once

#include <span>
#include <string_view>

namespace headrace {

struct CodeEntry {
  std::string_view code;
  std::string_view title;
  std::string_view meaning;
  /// What raises it, in lines of at most 90 columns.
  std::string_view example;
  std::string_view fix;
};

std::span<const CodeEntry> dialect_codes();
std::span<const CodeEntry> general_codes();
std::span<const CodeEntry> ambiguity_codes();

}  // namespace headrace
