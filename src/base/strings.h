// Building the text of messages.
#pragma once

#include <fmt/base.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace headrace {

std::string vformatted(fmt::string_view pattern, fmt::format_args args);

/// `fmt::format`, without the compile time of its header.
template <class... Args>
std::string formatted(fmt::format_string<const Args&...> pattern, const Args&... args) {
  return vformatted(pattern.str, fmt::make_format_args(args...));
}

std::string join(std::span<const std::string> parts, std::string_view separator = ", ");
/// "a, b or c".
std::string listed(std::span<const std::string> parts, std::string_view conjunction);

/// "`a`, `b` and 3 more", for names that come from data. It is safe to print.
std::string listed_names(std::span<const std::string> names);

/// Changes only ASCII letters.
std::string lower_case(std::string_view text);

/// Puts a backslash before each of the `special` characters.
std::string with_backslashes(std::string_view text, std::string_view special);

/// Makes data safe for one line of a terminal: control characters, bidirectional marks and bytes
/// that are not UTF-8 are escaped, and text past `max_bytes` is cut with an ellipsis.
std::string printable(std::string_view text, std::size_t max_bytes = 200);

/// The candidate that `word` is probably a misspelling of.
std::optional<std::string> closest(std::string_view word, std::span<const std::string> candidates);

/// "1 row", "1,200 rows".
std::string counted(std::uint64_t count, std::string_view noun);

/// "512 B", "1.5 MB", in powers of 1024.
std::string byte_size(std::uint64_t bytes);

/// Reads "64M", "1.5 GB" or "4096", in powers of 1024.
std::optional<std::uint64_t> parse_byte_size(std::string_view text);

}  // namespace headrace
