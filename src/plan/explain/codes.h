// What each diagnostic's code means.
#pragma once

#include <span>
#include <string>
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

std::span<const CodeEntry> code_catalogue();

/// The entry as text. Letter case does not matter. Raises if there is no such code.
std::string explain_code(std::string_view code);

}  // namespace headrace
