#include "cli/option_values.h"

#include <algorithm>
#include <array>

#include "base/diagnostic.h"
#include "column/calendar.h"
#include "column/parse.h"
#include "dialect/readers.h"

namespace headrace::cli {
namespace {

[[noreturn]] void raise_bad_value(std::string_view flag, std::string_view word,
                                  std::string_view wanted) {
  Diagnostic::error("E450", formatted("`{}` takes {}, not `{}`", flag, wanted, printable(word)))
      .raise();
}

}  // namespace

std::uint64_t to_count(std::string_view flag, std::string_view word, std::uint64_t most) {
  const std::int64_t count = parse_int(word).value_or(0);
  if (count < 1) raise_bad_value(flag, word, "a positive whole number");
  if (std::cmp_greater(count, most)) raise_bad_value(flag, word, formatted("at most {}", most));
  return static_cast<std::uint64_t>(count);
}

std::uint64_t to_size(std::string_view flag, std::string_view word) {
  if (word.find_first_not_of(" \t") == std::string_view::npos) return 0;
  const std::uint64_t size = parse_byte_size(word).value_or(0);
  if (size == 0) raise_bad_value(flag, word, "a size such as `256M` or `2G`");
  return size;
}

std::int64_t to_seconds(std::string_view flag, std::string_view word) {
  constexpr std::int64_t kBeyondAnyAge = std::int64_t{1} << 40;
  if (const auto seconds = word == "0" ? 0 : dialect::parse_age(word))
    return std::min(*seconds, kBeyondAnyAge);
  raise_bad_value(flag, word, "an age such as `12h` or `7d`");
}

DateTime to_time(std::string_view flag, std::string_view word) {
  if (const auto time = parse_date_time(word)) return *time;
  if (const auto date = parse_date(word)) return midnight(*date);
  raise_bad_value(flag, word, "a time such as `2024-03-01T09:30:00Z`, or a date");
}

std::pair<std::string, std::string> to_assignment(std::string_view flag, std::string_view word) {
  const std::size_t sign = word.find('=');
  if (sign == 0 || sign == std::string_view::npos) raise_bad_value(flag, word, "`NAME=VALUE`");
  return {std::string(word.substr(0, sign)), std::string(word.substr(sign + 1))};
}

LogLevel to_log_level(std::string_view word) {
  constexpr std::array<std::string_view, 5> kLevels = {"error", "warn", "info", "debug", "trace"};
  const auto found = std::ranges::find(kLevels, word);
  if (found != kLevels.end()) return static_cast<LogLevel>(found - kLevels.begin());
  raise_bad_value("--log-level", word, "error, warn, info, debug or trace");
}

Equality to_equality(std::string_view word) {
  if (word == "unordered") return Equality::Unordered;
  if (word == "ordered") return Equality::Ordered;
  if (word == "bytes") return Equality::Bytes;
  raise_bad_value("--equal", word, "unordered, ordered or bytes");
}

double to_tolerance(std::string_view word) {
  const double tolerance = parse_float(word).value_or(-1);
  if (tolerance >= 0 && tolerance < 1) return tolerance;
  raise_bad_value("--tolerance", word, "a number from 0 to below 1, such as `1e-9`");
}

std::string to_format(const std::optional<std::string>& word) {
  if (!word || word->empty()) return "text";
  if (word == "text" || word == "json" || word == "dot" || word == "html") return *word;
  raise_bad_value("explain", *word, "the format text, json, dot or html");
}

}  // namespace headrace::cli
