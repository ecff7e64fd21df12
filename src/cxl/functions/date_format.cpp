// `format_date`, and the checks of date formats.
#include "cxl/functions/dates.h"
#include "cxl/functions/topics.h"

namespace headrace::cxl {
namespace {

constexpr std::string_view kFormatHelp = "write it with strftime's signs, as in `%Y-%m-%d %H:%M`";

bool is_of_zone(std::string_view specifier) {
  return std::string_view("zZ+").contains(specifier.back());
}

BoundFunction bind_format_date(const CallSite& call) {
  const Value* const literal = literal_argument(call, 1, Kind::String);
  if (literal != nullptr) {
    std::string trial;
    const Checked<void> written = write_time({}, DatePattern(literal->as<std::string>()), trial);
    if (!written) reject(call, call.args[1]->span, written.error());
  }
  const auto format = [text = std::string(), compiled = LastPattern()](
                          TextArena& arena, DateTime time, Text pattern) mutable {
    text.clear();
    return write_time(time, compiled(pattern), text).transform([&] { return arena.copy(text); });
  };
  return choose(call, {each_row(format).safe_if(literal != nullptr)});
}

constexpr auto kDateFormatFunctions = std::to_array<Function>({
    {"format_date", kDatesTopic, "date.format_date(format: string) -> string",
     "As text, by a [date format](#date-formats).", R"(#2025-11-04#.format_date("%a %-d %B %Y"))",
     R"("Tue 4 November 2025")", bind_format_date},
});

}  // namespace

Checked<void> write_time(DateTime time, const DatePattern& pattern, std::string& out) {
  if (!pattern.text().contains('%')) {
    return failure("the date format `{}` shows no part of the date: {}", printable(pattern.text()),
                   kFormatHelp);
  }
  const std::string& unknown = pattern.unprintable();
  if (unknown.empty()) {
    pattern.print(time, out);
    return {};
  }
  return failure("`{}` in the date format `{}` {}", printable(unknown), printable(pattern.text()),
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
  const DatePattern pattern(format);
  if (pattern.unprintable().empty()) {
    std::string text;
    pattern.print(sample, text);
    if (pattern.parse(kind, text)) return;
  } else if (is_of_zone(pattern.unprintable())) {
    return;
  }
  reject_useless(
      call, 1, formatted("no text is a {} in the format `{}`", kind_name(kind), printable(format)),
      std::string(kFormatHelp));
}

std::span<const Function> date_format_functions() { return kDateFormatFunctions; }

}  // namespace headrace::cxl
