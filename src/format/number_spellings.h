// Numbers and bools as people and programs write them, and what to say when one could mean two
// things.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "column/type.h"
#include "format/options.h"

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

/// Spreadsheets and floats keep no more, so that a longer run of digits is taken for a code.
inline constexpr std::size_t kSafeDigits = 15;

/// With a point and no groups. Absent if a mark stands where the Source's separators allow none.
std::optional<std::string> plain_number(std::string_view text, const ReadOptions& options);

/// As `parse_bool`, and `t` and `f` too.
std::optional<bool> read_bool(std::string_view text);
/// As `parse_int`, and with a fraction of zeros too.
std::optional<std::int64_t> read_int(std::string_view text);
/// As `parse_float`, and NaN and the infinities too, but no whole number that would be rounded.
std::optional<double> read_float(std::string_view text);

/// Whether the nearest float is written with the same digits.
bool survives_as_float(std::string_view number);

/// Whether it is spelt as `1.234` is, with a point that may part thousands.
bool may_have_thousands_point(std::string_view text);
/// Whether it is a number with a point that cannot.
bool shows_decimal_point(std::string_view text);

/// Whether it starts as `007` and `-01.5` do.
inline bool is_zero_padded(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  return text.size() > 1 && text[0] == '0' && text[1] >= '0' && text[1] <= '9';
}

/// What follows "cannot read ... as ...": the cause and the option, or nothing.
std::string number_hint(std::string_view text, Kind kind, const ReadOptions& options);

}  // namespace headrace
