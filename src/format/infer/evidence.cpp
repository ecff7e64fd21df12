#include "format/infer/evidence.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "base/strings.h"
#include "column/calendar.h"
#include "column/parse.h"
#include "format/short_forms.h"

namespace headrace::infer {
namespace {

/// The last two are the no-break spaces.
constexpr std::string_view kGroupings[] = {",", ".", " ", "'", "\u00A0", "\u202F"};

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

struct Spelling {
  Kind kind;
  DatePattern format;  ///< Empty for RFC 3339.
};

constexpr std::size_t kDateLength = 10;

/// Where two can read the same texts, the month-first one comes first.
const std::vector<Spelling>& spellings() {
  static const std::vector<Spelling> all = [] {
    std::vector<Spelling> list = {{Kind::Date, iso_date_pattern()},
                                  {Kind::DateTime, DatePattern()},
                                  {Kind::DateTime, DatePattern("%Y-%m-%dT%H:%M")}};
    for (const DateSpelling& day : date_spellings()) {
      if (!day.is_inferred) continue;
      if (&day.pattern != &iso_date_pattern()) list.push_back({Kind::Date, day.pattern});
      for (const char* time : {" %H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p"}) {
        list.push_back({Kind::DateTime, DatePattern(day.pattern.text() + time)});
      }
    }
    return list;
  }();
  return all;
}

/// `4711-1-2` is more likely a part's number.
bool is_likely(std::optional<Date> date) {
  if (!date) return false;
  const int year = to_civil(*date).year;
  return (year >= 1700 && year <= 2200) || year == 9999;
}

bool reads(const Spelling& spelling, std::string_view text) {
  if (spelling.kind == Kind::Date) {
    Date date{};
    if (&spelling == spellings().data() && short_form::read(text, date)) return true;
    return is_likely(spelling.format.parse_date(text));
  }
  if (spelling.format.text().empty() && (text.size() <= kDateLength || text[4] != '-'))
    return false;
  return spelling.format.parse_date_time(text) && !has_too_fine_a_fraction(text);
}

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

  max_whole_digits_ = std::max(max_whole_digits_, whole);
  min_scale_ = std::min(min_scale_, scale);
  max_scale_ = std::max(max_scale_, scale);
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
  const bool one_scale = min_scale_ == max_scale_ && !has_exponent_;
  // Amounts have a fixed number of places, and measurements as many as they need.
  const bool is_measured = has_exponent_ || (!one_scale && !has_last_zero_);
  if (fits_float_ && (is_measured || !fits_decimal_)) return Type{Kind::Float};
  if (!fits_decimal_) return std::nullopt;
  return Type{Kind::Decimal, false,
              one_scale ? static_cast<std::int8_t>(max_scale_) : Type::kUnknownScale};
}

void DateEvidence::add(std::string_view text) {
  if (fitting_ == 0 || text == last_) return;
  const std::vector<Spelling>& all = spellings();
  for (std::uint64_t left = fitting_; left != 0; left &= left - 1) {
    const auto index = static_cast<std::size_t>(std::countr_zero(left));
    if (index >= all.size() || !reads(all[index], text)) fitting_ &= ~(std::uint64_t{1} << index);
  }
  last_ = text;
  if (fitting_ == 0 || !all[std::countr_zero(fitting_)].format.text().empty()) return;
  const std::size_t zone = text.find_first_of("Zz+-", kDateLength + 1);
  if (zone == std::string_view::npos) {
    lacks_zone_ = true;
  } else {
    has_zone_ = true;
    has_offset_ |= text.find_first_not_of("0:", zone + 1) != std::string_view::npos;
  }
}

std::string DateEvidence::declare(ColumnSpec& column) const {
  const Spelling& first = spellings()[std::countr_zero(fitting_)];
  const Spelling& last = spellings()[std::bit_width(fitting_) - 1];
  if (first.format.text().starts_with("%m") && last.format.text().starts_with("%d")) {
    column.time_type = {.kind = first.kind, .nullable = true};
    return formatted(
        "Kept as text: `{}` may be month first or day first. For dates, write `type: {}` and "
        "`format: \"{}\"` or `\"{}\"`.",
        printable(last_), kind_name(first.kind), first.format.text(), last.format.text());
  }
  if (has_offset_ || (has_zone_ && lacks_zone_)) {
    column.time_type = {.kind = Kind::DateTime, .nullable = true, .zone = Zone::Utc};
    return "Kept as text, with its offsets from UTC. `type: date_time` moves these times to UTC.";
  }
  column.type.kind = first.kind;
  if (!first.format.text().empty() && &first != spellings().data())
    column.date_formats = {first.format};
  return has_zone_ ? "These times are in UTC." : "";
}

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

}  // namespace headrace::infer
