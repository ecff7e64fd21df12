#include "format/number_spellings.h"

#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <vector>

#include "base/strings.h"
#include "column/parse.h"
#include "format/adaptation.h"
#include "format/file_format.h"

namespace headrace {
namespace {

/// The size of the separator at the front of `text`. A space stands for the no-break ones too.
std::size_t separator_size(std::string_view text, std::string_view separator) {
  if (text.starts_with(separator)) return separator.size();
  for (const std::string_view space : {"\xC2\xA0", "\xE2\x80\xAF"}) {
    if (separator == " " && text.starts_with(space)) return space.size();
  }
  return 0;
}

/// Groups have three digits, or in India two before the last, so that 1,5 is never read as 15.
std::optional<std::string> respell(std::string_view text, char decimal,
                                   std::string_view thousands) {
  std::string plain;
  const auto take = [&](std::size_t size) {
    plain += text.substr(0, size);
    text.remove_prefix(size);
    return size;
  };
  if (text.starts_with('-') || text.starts_with('+')) take(1);
  const bool starts_with_zero = text.starts_with('0');
  std::size_t group = take(count_digits(text));
  bool grouped = false;
  while (const std::size_t size = separator_size(text, thousands)) {
    if (starts_with_zero || group > 3 || group < (grouped ? 2 : 1)) return std::nullopt;
    text.remove_prefix(size);
    group = take(count_digits(text));
    grouped = true;
  }
  if (grouped && group != 3) return std::nullopt;
  if (text.starts_with(decimal)) {
    plain += '.';
    text.remove_prefix(1);
  }
  if (text.contains('.')) return std::nullopt;
  return plain.append(text);
}

std::string significant_digits(std::string_view number) {
  std::string digits;
  for (const char letter : number.substr(0, number.find_first_of("eE"))) {
    if (kDigits.contains(letter) && (letter != '0' || !digits.empty())) digits += letter;
  }
  digits.resize(digits.find_last_not_of('0') + 1);
  return digits;
}

std::string_view without_sign(std::string_view text) {
  return text.substr(text.starts_with('-') || text.starts_with('+') ? 1 : 0);
}

std::optional<double> read_non_finite(std::string_view text) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const std::string word = loose_name(without_sign(text));
  if (word.size() != without_sign(text).size()) return std::nullopt;
  if (word == "nan") return std::numeric_limits<double>::quiet_NaN();
  if (word != "inf" && word != "infinity") return std::nullopt;
  return text.starts_with('-') ? -kInfinity : kInfinity;
}

/// A large float is written in full by some programs, and as its shortest digits and zeros by
/// others. Any other run of digits is a number that no float holds.
bool rounds_whole_number(std::string_view text, double value) {
  const std::string_view digits = without_sign(text);
  if (digits.size() <= kSafeDigits || count_digits(digits) < digits.size()) return false;
  return !survives_as_float(text) &&
         significant_digits(formatted("{:.0f}", value)) != significant_digits(digits);
}

bool is_number(Kind kind, std::string_view text) {
  return kind == Kind::Int ? read_int(text).has_value() : parse_scalar(kind, text).has_value();
}

}  // namespace

std::optional<std::string> plain_number(std::string_view text, const ReadOptions& options) {
  return respell(text, options.point(), options.thousands_separator);
}

std::optional<bool> read_bool(std::string_view text) {
  if (text == "t" || text == "T") return true;
  if (text == "f" || text == "F") return false;
  return parse_bool(text);
}

std::optional<std::int64_t> read_int(std::string_view text) {
  if (const std::optional<std::int64_t> value = parse_int(text)) return value;
  const std::size_t point = text.find_last_not_of('0');
  if (point == std::string_view::npos || text[point] != '.' || point + 1 == text.size()) return {};
  return parse_int(text.substr(0, point));
}

std::optional<double> read_float(std::string_view text) {
  constexpr double kFirstInexact = 0x1p53;
  const std::optional<double> value = parse_float(text);
  if (!value) return read_non_finite(text);
  if (std::abs(*value) >= kFirstInexact && rounds_whole_number(text, *value)) return std::nullopt;
  return value;
}

bool survives_as_float(std::string_view number) {
  const std::optional<double> value = parse_float(number);
  if (!value) return false;
  std::array<char, 32> text{};
  const char* const end =
      std::to_chars(text.begin(), text.end(), *value, std::chars_format::scientific).ptr;
  return significant_digits({text.data(), end}) == significant_digits(number);
}

bool may_have_thousands_point(std::string_view text) {
  text = without_sign(text);
  const std::size_t whole = count_digits(text);
  return whole >= 1 && whole <= 3 && text[0] != '0' && text.size() == whole + 4 &&
         text[whole] == '.' && count_digits(text.substr(whole + 1)) == 3;
}

bool shows_decimal_point(std::string_view text) {
  return text.contains('.') && !text.ends_with('.') && !may_have_thousands_point(text) &&
         parse_float(text);
}

std::string number_hint(std::string_view text, Kind kind, const ReadOptions& options) {
  const std::optional<std::string> as_given = plain_number(text, options);
  if (kind == Kind::Float && as_given && parse_float(*as_given)) {
    return ": it would have to be rounded; declare the column `decimal`, `int` or `string`";
  }
  if (!options.format->has_untyped_cells) return {};
  if (text.find_first_of(kDigits) == std::string_view::npos) {
    return "; if it stands for a missing value, list it in `null_values` in the Source's `options`";
  }
  struct Marks {
    char decimal;
    std::string_view thousands;
  };
  constexpr std::array<Marks, 7> kKnown = {
      {{'.', ""}, {',', ""}, {'.', ","}, {',', "."}, {'.', " "}, {',', " "}, {'.', "'"}}};
  std::vector<std::string> values;
  std::vector<std::string> readings;
  for (const auto& [decimal, thousands] : kKnown) {
    const std::optional<std::string> plain = respell(text, decimal, thousands);
    if (!plain || !is_number(kind, *plain) || std::ranges::contains(values, *plain)) continue;
    std::vector<std::string> keys;
    if (decimal != options.point()) {
      keys.push_back(formatted("`decimal_separator: \"{}\"`", decimal));
    }
    if (!thousands.empty()) keys.push_back(formatted("`thousands_separator: \"{}\"`", thousands));
    if (keys.empty()) continue;
    values.push_back(*plain);
    readings.push_back(formatted("if it means {}, set {}", *plain, join(keys, " and ")));
  }
  return readings.empty() ? "" : formatted("; {} in the Source's `options`", join(readings, "; "));
}

}  // namespace headrace
