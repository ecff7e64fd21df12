// Patterns that start with `(?u)`, whose classes are those of Unicode, as in Rust and Polars.
#pragma once

#include <expected>
#include <string>
#include <string_view>
#include <vector>

namespace headrace::cxl {

inline constexpr std::string_view kUnicodeFlag = "(?u)";

struct Re2Pattern {
  std::string text;
  /// It has a `\b`, which RE2 gets wrong in text for which `has_wide_word_character` holds.
  bool needs_ascii_words = false;
};

/// A pattern without the flag stays as it is. Fails for syntax that RE2 would read another way.
std::expected<Re2Pattern, std::string> in_re2_syntax(std::string_view pattern);

/// Whether it has a character of `\w` that is not ASCII.
bool has_wide_word_character(std::string_view text);

/// For each group, from that of the whole match, its name or "". Empty if the pattern is wrong.
std::vector<std::string> group_names(std::string_view pattern);

}  // namespace headrace::cxl
