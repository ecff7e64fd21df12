#include "format/inferred_cells.h"

#include <algorithm>

#include "column/parse.h"
#include "format/number_spellings.h"

namespace headrace {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

std::string_view loss_of_number(std::string_view text, Kind kind, const ReadOptions& options) {
  const std::size_t exponent = text.find_first_of("eE");
  if (options.format->has_untyped_cells) {
    if (text.starts_with('+')) return "its plus sign";
    if (is_zero_padded(text)) return "its leading zeros";
    if (exponent != kNowhere && !text.contains(options.point()) &&
        text.find_first_of("+-", exponent) == kNowhere) {
      return "its spelling, which may be that of a code";
    }
  }
  if (kind != Kind::Float || (exponent == kNowhere && text.size() <= kSafeDigits)) return {};
  const std::optional<std::string> plain = plain_number(text, options);
  return plain && !survives_as_float(*plain) ? "some of its digits" : "";
}

std::string_view loss_of_time(std::string_view text) {
  const std::size_t offset = text.find_first_of("+-", text.find(':'));
  if (text.find_first_of("123456789", offset) != kNowhere) return "its offset from UTC";
  return has_too_fine_a_fraction(text) ? "some of its digits" : "";
}

}  // namespace

std::string_view loss_under_inference(std::string_view text, Kind kind,
                                      const ReadOptions& options) {
  if (is_numeric(kind)) return loss_of_number(text, kind, options);
  if (kind == Kind::DateTime) return loss_of_time(text);
  // No other spelling of a bool is as long as `true`.
  const bool is_other_word = kind == Kind::Bool && text.size() < std::string_view("true").size();
  return is_other_word ? "its spelling, which may be that of a code" : "";
}

bool has_too_fine_a_fraction(std::string_view time) {
  constexpr std::size_t kPlaces = 9;
  const std::size_t point = time.find('.', time.find(':'));
  if (point == kNowhere) return false;
  return std::min(time.find_first_not_of("0123456789", point + 1), time.size()) - point >
         kPlaces + 1;
}

}  // namespace headrace
