#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>

namespace headrace {

inline constexpr std::string_view kDigits = "0123456789";

/// How many digits the text starts with.
inline std::size_t count_digits(std::string_view text) {
  return std::min(text.find_first_not_of(kDigits), text.size());
}

}  // namespace headrace
