// `format`: one value in a pattern of printf's, or for a date of strftime's. A decimal never passes
// through a float.
#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/utf8.h"
#include "column/decimal.h"
#include "column/parse.h"
#include "cxl/functions/dates.h"
#include "cxl/functions/overload.h"
#include "cxl/functions/utf8.h"
#include "cxl/kernels/conversion.h"
#include "cxl/types.h"

namespace headrace::cxl {
namespace {

/// The one place for the value, such as `%+08.2f`.
struct Specifier {
  std::string_view flags;
  int width = 0;
  std::optional<int> places;
  char letter = 0;
};

/// Takes at most three digits, which bounds the size of the result.
int take_number(std::string_view& text) {
  int number = 0;
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789")).substr(0, 3);
  std::from_chars(digits.data(), digits.data() + digits.size(), number);
  text.remove_prefix(digits.size());
  return number;
}

/// `text` starts after the `%`.
Specifier take_specifier(std::string_view& text) {
  Specifier specifier{.flags = text.substr(0, text.find_first_not_of("-+0"))};
  text.remove_prefix(specifier.flags.size());
  specifier.width = take_number(text);
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    specifier.places = take_number(text);
  }
  if (text.empty()) return specifier;
  specifier.letter = text.front();
  text.remove_prefix(1);
  return specifier;
}

std::string with_places(Decimal number, int places) {
  const Decimal rounded = decimal::round(number, places);
  std::string text = string_of(Value(rounded));
  if (rounded.scale() == 0 && places > 0) text += '.';
  return text.append(places - rounded.scale(), '0');
}

/// Without padding. Absent if the specifier is not for such a value.
std::optional<std::string> bare_text(const Value& value, const Specifier& specifier) {
  constexpr int kUsualPlaces = 6;
  const Kind kind = value.kind();
  const char letter = specifier.letter;
  // A `uint64` that no int holds is a decimal with a spelling.
  const bool is_whole =
      kind == Kind::Int ||
      (kind == Kind::Decimal && value.spelling() != nullptr && value.as<Decimal>().scale() == 0);
  const bool is_whole_text = (letter == 'd' && is_whole) ||
                             (letter == 's' && specifier.flags.find_first_of("+0") == Text::npos);
  if (is_whole_text && !specifier.places) return string_of(value);
  if (letter == 'X' && kind == Kind::Int && !specifier.places && specifier.flags.empty())
    return formatted("{:X}", static_cast<std::uint64_t>(value.as<std::int64_t>()));
  const int places = specifier.places.value_or(kUsualPlaces);
  if (kind == Kind::Float && (letter == 'f' || letter == 'e')) {
    const double number = value.as<double>();
    if (!std::isfinite(number)) return string_of(value);
    return letter == 'f' ? formatted("{:.{}f}", number, places)
                         : formatted("{:.{}e}", number, places);
  }
  if (letter != 'f' || !is_numeric(kind)) return std::nullopt;
  return with_places(kind == Kind::Int ? Decimal(value.as<std::int64_t>(), 0) : value.as<Decimal>(),
                     places);
}

std::string padded(std::string text, const Specifier& specifier) {
  if (specifier.flags.contains('+') && !text.starts_with('-')) text.insert(0, "+");
  // Not `utf8::length`, which reads past the end of its text.
  const auto length = std::ssize(text) - std::ranges::count_if(text, continues_character);
  const std::int64_t room = std::max<std::int64_t>(specifier.width - length, 0);
  if (specifier.flags.contains('-')) return text.append(room, ' ');
  const std::size_t first_digit = text.find_first_of("0123456789");
  if (specifier.flags.contains('0') && first_digit != Text::npos) {
    return text.insert(first_digit, room, '0');
  }
  return text.insert(0, room, ' ');
}

Checked<std::string> by_printf(const Value& value, std::string_view pattern) {
  std::string out;
  int specifiers = 0;
  for (std::string_view rest = pattern; !rest.empty();) {
    const char* const start = rest.data();
    const bool is_escape = rest.starts_with("%%");
    rest.remove_prefix(is_escape ? 2 : 1);
    if (*start != '%' || is_escape) {
      out += *start;
      continue;
    }
    if (++specifiers > 1) break;
    const Specifier specifier = take_specifier(rest);
    std::optional<std::string> text = bare_text(value, specifier);
    if (!text) {
      return failure("`{}` cannot format {}", printable(std::string_view(start, rest.data())),
                     with_article(value.kind()));
    }
    out += padded(*std::move(text), specifier);
  }
  if (specifiers == 1) return out;
  return failure("the pattern `{}` needs one place for the value, such as `%s`, `%05d` or `%.2f`",
                 printable(pattern));
}

Checked<std::string> by_pattern(const Value& value, std::string_view pattern,
                                LastPattern& compiled) {
  if (pattern.empty()) return string_of(value);
  if (value.kind() == Kind::Time && !pattern.contains("%s")) {
    std::string out;
    return write_time_of_day({value.as<std::int64_t>()}, compiled(pattern), out).transform([&] {
      return out;
    });
  }
  const std::optional<Value> time = converted(value, Kind::DateTime);
  if (!time) return by_printf(value, pattern);
  std::string out;
  return write_time(time->as<DateTime>(), compiled(pattern), out).transform([&] { return out; });
}

/// Whether a pattern fits depends only on the kind of the value.
Value sample_of(Type type) {
  const Kind kind = is_uint64(type) ? Kind::Int : type.kind;
  if (kind == Kind::Date || kind == Kind::DateTime) return Value(DateTime(0, 0, type.zone));
  if (kind == Kind::Time || kind == Kind::Duration) return {kind, std::int64_t{0}};
  if (holds_text(kind)) return {kind, std::string(kUuidBytes, '0')};
  if (kind == Kind::Array) return Value(Value::Array());
  if (kind == Kind::Map) return Value(Value::Map());
  return parse_scalar(kind, "1").value_or(Value());
}

}  // namespace

BoundFunction bind_format(const CallSite& call) {
  const Type type = call.args[0]->type;
  const Value* const pattern = literal_argument(call, 1, Kind::String);
  const bool is_known = pattern != nullptr && type.kind != Kind::Any && type.kind != Kind::Null;
  if (is_known) {
    LastPattern compiled;
    const Checked<std::string> trial =
        by_pattern(sample_of(type), pattern->as<std::string>(), compiled);
    if (!trial) reject_useless(call, 1, trial.error(), "for the plain text, write `.to_string()`");
  }
  const auto format = [compiled = LastPattern()](
                          TextArena& arena, const Value& value,
                          Text text) mutable -> Checked<std::optional<Text>> {
    if (value.is_null()) return std::nullopt;
    return by_pattern(value, text, compiled).transform([&](const std::string& result) {
      return std::optional(arena.copy(result));
    });
  };
  if (is_uint64(type)) call.args[0] = convert(call.args[0], Kind::Any);
  BoundFunction bound =
      by_shortest_digits(call, choose(call, {each_row(format).safe_if(is_known)}));
  bound.result.nullable = may_be_null(type) || may_be_null(call.args[1]->type);
  return bound;
}

}  // namespace headrace::cxl
