#include "format/infer/numbers.h"

#include <algorithm>
#include <string>

#include "column/parse.h"
#include "format/digits.h"

namespace headrace::infer {
namespace {

/// The last two are the no-break spaces.
constexpr std::string_view kGroupings[] = {",", ".", " ", "'", "\u00A0", "\u202F"};

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

}  // namespace

bool is_non_finite_word(std::string_view text) {
  constexpr std::string_view kWords[] = {"NaN", "nan",  "inf",      "-inf",
                                         "Inf", "-Inf", "Infinity", "-Infinity"};
  return !text.empty() && !is_digit(text.back()) && std::ranges::contains(kWords, text);
}

void NumberEvidence::add(std::string_view text) {
  if (!fits_) return;
  if (is_non_finite_word(text)) {
    has_non_finite_ = true;
    fits_int_ = fits_decimal_ = false;
    return;
  }
  has_finite_ = true;
  fits_ = read(text);
}

bool NumberEvidence::read(std::string_view text) {
  std::string_view rest = text;
  take_letter(rest, '-');
  const bool starts_with_zero = rest.starts_with('0');
  std::size_t whole = take_digits(rest).size();
  if (!rest.empty() && rest.front() != point_ && !read_groups(rest, whole)) return false;
  if (starts_with_zero && whole > 1) return false;

  const bool has_point = take_letter(rest, point_);
  const std::size_t scale = take_digits(rest).size();
  if (has_point ? scale == 0 : whole == 0) return false;
  has_last_zero_ |= has_point && text[text.size() - rest.size() - 1] == '0';

  const bool has_exponent = take_letter(rest, 'e') || take_letter(rest, 'E');
  if (has_exponent) {
    const bool has_sign = take_letter(rest, '-') || take_letter(rest, '+');
    if (take_digits(rest).empty()) return false;
    has_exponent_ = true;
    has_bare_exponent_ |= !has_sign && !has_point;
  }
  if (!rest.empty()) return false;

  most_whole_digits_ = std::max(most_whole_digits_, whole);
  least_scale_ = std::min(least_scale_, scale);
  most_scale_ = std::max(most_scale_, scale);
  if (has_exponent || whole + scale > kSafeDigits) measure(text);
  return true;
}

bool NumberEvidence::read_groups(std::string_view& text, std::size_t& digits) {
  const auto* const mark = std::ranges::find_if(
      kGroupings, [&](std::string_view each) { return text.starts_with(each); });
  if (mark == std::end(kGroupings)) return true;
  if (digits == 0 || digits > 3 || (!grouping_.empty() && grouping_ != *mark)) return false;
  grouping_ = *mark;
  for (; text.starts_with(*mark); digits += 3) {
    text.remove_prefix(mark->size());
    if (take_digits(text).size() != 3) return false;
  }
  return true;
}

/// For the numbers that some type may be too narrow for.
void NumberEvidence::measure(std::string_view text) {
  std::string number;
  for (const char letter : text) {
    if (letter == point_) number += '.';
    if (is_digit(letter) || std::string_view("+-eE").contains(letter)) number += letter;
  }
  fits_int_ = fits_int_ && parse_int(number);
  fits_float_ = fits_float_ && survives_as_float(number);
  fits_decimal_ = fits_decimal_ && parse_decimal(number);
}

std::optional<Type> NumberEvidence::type() const {
  if (!has_fraction() && fits_int_) return Type{Kind::Int};
  const bool one_scale = least_scale_ == most_scale_ && !has_exponent_;
  // Amounts have a fixed number of places, and measurements as many as they need.
  const bool is_measured = has_exponent_ || (!one_scale && !has_last_zero_);
  if (fits_float_ && (is_measured || !fits_decimal_)) return Type{Kind::Float};
  if (!fits_decimal_) return std::nullopt;
  return Type{Kind::Decimal, false,
              one_scale ? static_cast<std::int8_t>(most_scale_) : Type::kUnknownScale};
}

}  // namespace headrace::infer
