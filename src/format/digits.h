#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>

namespace headrace {

inline constexpr std::string_view kDigits = "0123456789";

/// How many digits the text starts with.
inline std::size_t count_digits(std::string_view text) {
  return std::ranges::find_if_not(text, [](char c) { return c >= '0' && c <= '9'; }) - text.begin();
}

/// Both remove what they find from the front of `text`.
inline std::string_view take_digits(std::string_view& text) {
  const std::string_view digits = text.substr(0, count_digits(text));
  text.remove_prefix(digits.size());
  return digits;
}
inline bool take_letter(std::string_view& text, char letter) {
  if (!text.starts_with(letter)) return false;
  text.remove_prefix(1);
  return true;
}

}  // namespace headrace
