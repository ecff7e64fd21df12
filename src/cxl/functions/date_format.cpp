// `format_date`, by strftime patterns as Rust's chrono spells them.
#include <charconv>

#include "column/parse.h"
#include "cxl/functions/dates.h"
#include "cxl/functions/topics.h"

namespace headrace::cxl {
namespace {

constexpr std::array<std::string_view, 12> kMonths = {
    "January", "February", "March",     "April",   "May",      "June",
    "July",    "August",   "September", "October", "November", "December"};
constexpr std::array<std::string_view, 7> kWeekdays = {
    "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"};

int days_into_year(Date date) { return date.days - to_date({to_civil(date).year, 1, 1}).days; }

/// Writes one time by one pattern.
class TimeWriter {
 public:
  TimeWriter(DateTime time, std::string& out)
      : time_(time), date_(date_of(time)), civil_(to_civil(date_)), out_(out) {}

  /// Returns the first specifier that is not known, if there is one.
  std::string_view follow(std::string_view pattern) {
    for (std::size_t at = 0; at < pattern.size(); ++at) {
      if (pattern[at] != '%') {
        out_ += pattern[at];
        continue;
      }
      const std::size_t end = pattern.find_first_not_of("-_0.369:#", at + 1);
      if (end == std::string_view::npos) return pattern.substr(at);
      modifier_ = pattern.substr(at + 1, end - at - 1);
      if (!field(pattern[end])) return pattern.substr(at, end - at + 1);
      at = end;
    }
    return {};
  }

 private:
  bool field(char specifier) {
    const int hour = second_of_day(time_) / 3600;
    // An ISO week belongs to the year of its Thursday.
    const Date thursday{date_.days - weekday(date_) + 3};
    switch (specifier) {
      case 'Y': return number(civil_.year, 4);
      case 'C': return number(civil_.year / 100, 2);
      case 'y': return number(civil_.year % 100, 2);
      case 'q': return number((civil_.month + 2) / 3, 1);
      case 'm': return number(civil_.month, 2);
      case 'b':
      case 'h': return text(kMonths[civil_.month - 1].substr(0, 3));
      case 'B': return text(kMonths[civil_.month - 1]);
      case 'd': return number(civil_.day, 2);
      case 'e': return number(civil_.day, 2, ' ');
      case 'a': return text(kWeekdays[weekday(date_)].substr(0, 3));
      case 'A': return text(kWeekdays[weekday(date_)]);
      case 'w': return number((weekday(date_) + 1) % 7, 1);
      case 'u': return number(weekday(date_) + 1, 1);
      case 'U': return number((days_into_year(date_) + 7 - ((weekday(date_) + 1) % 7)) / 7, 2);
      case 'W': return number((days_into_year(date_) + 7 - weekday(date_)) / 7, 2);
      case 'G': return number(to_civil(thursday).year, 4);
      case 'g': return number((to_civil(thursday).year + 100) % 100, 2);
      case 'V': return number((days_into_year(thursday) / 7) + 1, 2);
      case 'j': return number(days_into_year(date_) + 1, 3);
      case 'H': return number(hour, 2);
      case 'k': return number(hour, 2, ' ');
      case 'I': return number(((hour + 11) % 12) + 1, 2);
      case 'l': return number(((hour + 11) % 12) + 1, 2, ' ');
      case 'p': return text(hour < 12 ? "AM" : "PM");
      case 'P': return text(hour < 12 ? "am" : "pm");
      case 'M': return number(second_of_day(time_) / 60 % 60, 2);
      case 'S': return number(second_of_day(time_) % 60, 2);
      case 'f': return fraction();
      case 's': return number(time_.seconds, 1);
      case 'D':
      case 'x': return shorthand("%m/%d/%y");
      case 'F': return shorthand("%Y-%m-%d");
      case 'v': return shorthand("%e-%b-%Y");
      case 'R': return shorthand("%H:%M");
      case 'T':
      case 'X': return shorthand("%H:%M:%S");
      case 'r': return shorthand("%I:%M:%S %p");
      case 'c': return shorthand("%a %b %e %H:%M:%S %Y");
      case 't': return text("\t");
      case 'n': return text("\n");
      case '%': return text("%");
      default: return false;
    }
  }

  bool text(std::string_view words) {
    out_ += words;
    return modifier_.empty();
  }

  bool shorthand(std::string_view pattern) { return modifier_.empty() && follow(pattern).empty(); }

  void padded(std::int64_t value, std::ptrdiff_t width, char fill) {
    std::array<char, 20> digits{};
    char* const end = std::to_chars(digits.begin(), digits.end(), value).ptr;
    for (std::ptrdiff_t size = end - digits.data(); size < width; ++size) out_ += fill;
    out_.append(digits.data(), end);
  }

  bool number(std::int64_t value, int width, char fill = '0') {
    if (modifier_ == "-") {
      width = 0;
    } else if (modifier_ == "_" || modifier_ == "0") {
      fill = modifier_ == "_" ? ' ' : '0';
    } else if (!modifier_.empty()) {
      return false;
    }
    padded(value, width, fill);
    return true;
  }

  /// `%f` has nine digits, `%3f` three, and `%.f` as many of 0, 3, 6 or 9 as the time needs.
  bool fraction() {
    const bool point = modifier_.starts_with('.');
    const std::string_view width = modifier_.substr(point ? 1 : 0);
    if (!width.empty() && width != "3" && width != "6" && width != "9") return false;
    std::int64_t digits = time_.nanos;
    int places = 9;
    for (; width.empty() ? point && places > 0 && digits % 1000 == 0 : places > width[0] - '0';
         places -= 3) {
      digits /= 1000;
    }
    if (places == 0) return true;
    if (point) out_ += '.';
    padded(digits, places, '0');
    return true;
  }

  DateTime time_;
  Date date_;
  CivilDate civil_;
  std::string& out_;
  std::string_view modifier_;
};

constexpr std::string_view kFormatHelp = "write it with strftime's signs, as in `%Y-%m-%d %H:%M`";

bool is_of_zone(std::string_view specifier) {
  return std::string_view("zZ+").contains(specifier.back());
}

BoundFunction bind_format_date(const CallSite& call) {
  const Value* const literal = literal_argument(call, 1, Kind::String);
  if (literal != nullptr) {
    std::string trial;
    const Checked<void> written = write_time({}, literal->as<std::string>(), trial);
    if (!written) reject(call, call.args[1]->span, written.error());
  }
  const auto format = [text = std::string()](TextArena& arena, DateTime time,
                                             Text pattern) mutable {
    text.clear();
    return write_time(time, pattern, text).transform([&] { return arena.copy(text); });
  };
  return choose(call, {each_row(format).safe_if(literal != nullptr)});
}

constexpr auto kDateFormatFunctions = std::to_array<Function>({
    {"format_date", kDatesTopic, "date.format_date(format: string) -> string",
     "As text, by a [date format](#date-formats).", R"(#2025-11-04#.format_date("%a %-d %B %Y"))",
     R"("Tue 4 November 2025")", bind_format_date},
});

}  // namespace

Checked<void> write_time(DateTime time, std::string_view pattern, std::string& out) {
  if (!pattern.contains('%')) {
    return failure("the date format `{}` shows no part of the date: {}", printable(pattern),
                   kFormatHelp);
  }
  const std::string_view unknown = TimeWriter(time, out).follow(pattern);
  if (unknown.empty()) return {};
  return failure("`{}` in the date format `{}` {}", printable(unknown), printable(pattern),
                 is_of_zone(unknown) ? "needs a time zone, which dates and times do not hold"
                                     : "means nothing");
}

// A format that works reads back what it has written.
void check_reading_format(const CallSite& call, Kind kind) {
  const Value* const literal = literal_argument(call, 1, Kind::String);
  if (literal == nullptr || literal->as<std::string>().empty()) return;
  const std::string& format = literal->as<std::string>();
  // Each part has all its digits, so that parts without padding do not run together.
  const DateTime sample{midnight(to_date({2025, 11, 24})).seconds + (((22 * 60) + 45) * 60) + 36,
                        123'000'000};
  std::string text;
  const std::string_view unknown = TimeWriter(sample, text).follow(format);
  if (!unknown.empty() && is_of_zone(unknown)) return;
  const bool reads = kind == Kind::Date ? parse_date(text, format).has_value()
                                        : parse_date_time(text, format).has_value();
  if (unknown.empty() && reads) return;
  reject_useless(
      call, 1, formatted("no text is a {} in the format `{}`", kind_name(kind), printable(format)),
      std::string(kFormatHelp));
}

std::span<const Function> date_format_functions() { return kDateFormatFunctions; }

}  // namespace headrace::cxl
