// From the text of an option to its value. Each raises a message that names the flag.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "cli/arguments.h"

namespace headrace::cli {

/// At least 1.
std::uint64_t to_count(std::string_view flag, std::string_view word,
                       std::uint64_t most = std::numeric_limits<std::uint64_t>::max());
/// 0 for a blank word, which is what a script passes for an unset variable.
std::uint64_t to_size(std::string_view flag, std::string_view word);
/// An age, as for `modified_after`.
std::int64_t to_seconds(std::string_view flag, std::string_view word);
DateTime to_time(std::string_view flag, std::string_view word);
std::pair<std::string, std::string> to_assignment(std::string_view flag, std::string_view word);
LogLevel to_log_level(std::string_view word);
Equality to_equality(std::string_view word);
double to_tolerance(std::string_view word);
/// The format of `explain`.
std::string to_format(const std::optional<std::string>& word);

}  // namespace headrace::cli
