#include "format/infer/dates.h"

#include <bit>
#include <vector>

#include "base/strings.h"
#include "column/calendar.h"
#include "column/parse.h"
#include "format/inferred_cells.h"
#include "format/short_forms.h"

namespace headrace::infer {
namespace {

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

}  // namespace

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
    return formatted(
        "Kept as text: `{}` may be month first or day first. For dates, write `type: {}` and "
        "`format: \"{}\"` or `\"{}\"`.",
        printable(last_), kind_name(first.kind), first.format.text(), last.format.text());
  }
  if (has_offset_ || (has_zone_ && lacks_zone_)) {
    return "Kept as text, with its offsets from UTC. `type: date_time` moves these times to UTC.";
  }
  column.type.kind = first.kind;
  if (!first.format.text().empty() && &first != spellings().data())
    column.date_formats = {first.format};
  return has_zone_ ? "These times are in UTC." : "";
}

}  // namespace headrace::infer
