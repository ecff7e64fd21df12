#include "format/xlsx/number_format.h"

#include <algorithm>
#include <string>

#include "base/strings.h"

namespace headrace::xlsx {
namespace {

using Shows = NumberFormat::Shows;

/// The signs of the first section, which is for positive numbers, without text, colours and
/// currencies. Elapsed time is `[`, and a condition `<`.
std::string signs_of(std::string_view code) {
  std::string signs;
  for (std::size_t at = 0; at < code.size() && code[at] != ';'; ++at) {
    if (code[at] == '"') {
      at = std::min(code.find('"', at + 1), code.size());
    } else if (code[at] == '\\' || code[at] == '_' || code[at] == '*') {
      ++at;
    } else if (code[at] == '[') {
      const std::string_view inside = code.substr(at + 1, code.find(']', at) - at - 1);
      if (inside.find_first_not_of("hHmMsS") == std::string_view::npos) signs += '[';
      if (inside.find_first_of("<>=") == 0) signs += '<';
      at += inside.size() + 1;
    } else {
      signs += code[at];
    }
  }
  return lower_case(signs);
}

}  // namespace

NumberFormat parse_number_format(std::string_view code) {
  const std::string signs = signs_of(code);
  const auto has = [&](std::string_view any) {
    return signs.find_first_of(any) != std::string::npos;
  };
  if (signs.contains("general")) return {};
  if (has("[")) return {Shows::Duration};
  if (has("hs")) return {has("yd") ? Shows::DateTime : Shows::Time};
  if (has("ydm")) return {Shows::Date};
  const std::size_t last_digit = signs.find_last_of("0#?");
  // Exponents, fractions, conditions and scaling by thousands show no fixed places.
  if (last_digit == std::string::npos || has("e/<@") ||
      signs.substr(last_digit + 1).starts_with(','))
    return {};
  const std::string_view fraction =
      std::string_view(signs).substr(std::min(signs.find('.'), signs.size()));
  const auto count = [&](std::string_view digits) {
    constexpr std::ptrdiff_t kMostPlaces = 30;
    const auto places =
        std::ranges::count_if(fraction, [&](char sign) { return digits.contains(sign); });
    return std::min(places + (2 * std::ranges::count(signs, '%')), kMostPlaces);
  };
  const bool is_zeros = signs.find_first_not_of('0') == std::string::npos;
  return {.most_places = static_cast<std::int8_t>(count("0#?")),
          .least_places = static_cast<std::uint8_t>(count("0")),
          .least_digits =
              static_cast<std::uint8_t>(is_zeros ? std::min<std::size_t>(signs.size(), 38) : 0)};
}

NumberFormat built_in_format(std::uint64_t id) {
  struct Run {
    std::uint64_t first;
    std::uint64_t last;
    std::string_view like;
  };
  // Those from 27 to 36 and from 50 on are East Asian and Thai.
  constexpr Run kRuns[] = {{1, 1, "0"},     {2, 2, "0.00"},   {3, 3, "0"},     {4, 4, "0.00"},
                           {5, 6, "0"},     {7, 8, "0.00"},   {9, 9, "0%"},    {10, 10, "0.00%"},
                           {14, 17, "d"},   {18, 21, "h"},    {22, 22, "d h"}, {27, 31, "d"},
                           {32, 33, "h"},   {34, 36, "d"},    {37, 38, "0"},   {39, 40, "0.00"},
                           {41, 42, "0"},   {43, 44, "0.00"}, {45, 45, "h"},   {46, 46, "[h]"},
                           {47, 47, "h"},   {50, 58, "d"},    {71, 74, "d"},   {75, 76, "h"},
                           {77, 77, "d h"}, {81, 81, "d"}};
  const auto* const run = std::ranges::find_if(
      kRuns, [id](const Run& each) { return id >= each.first && id <= each.last; });
  return run == std::end(kRuns) ? NumberFormat() : parse_number_format(run->like);
}

}  // namespace headrace::xlsx
