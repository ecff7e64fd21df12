#include "column/type_spelling.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <unordered_set>
#include <utility>

#include "base/strings.h"
#include "column/parse.h"
#include "column/widening.h"
#include "column/zone.h"

namespace headrace {
namespace {

/// By `TimeUnit`.
constexpr std::array<std::string_view, 5> kUnitNames = {"", "s", "ms", "us", "ns"};

constexpr bool is_name_byte(char byte) {
  return byte == '_' || (byte >= '0' && byte <= '9') ||
         ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
}

std::string spelt_field_name(std::string_view name) {
  const bool is_word =
      !name.empty() && name.front() > '9' && std::ranges::all_of(name, is_name_byte);
  if (is_word) return std::string(name);
  std::string quoted = "`";
  for (const char byte : name) quoted.append(byte == '`' ? 2 : 1, byte);
  return quoted + '`';
}

std::string describe_time(Type type) {
  std::vector<std::string> parts;
  if (type.unit != TimeUnit::Unknown) parts.emplace_back(kUnitNames[std::to_underlying(type.unit)]);
  if (type.zone != Zone::None) parts.emplace_back(zone_name(type.zone));
  const std::string_view name = kind_name(type.kind);
  return parts.empty() ? std::string(name) : formatted("{}({})", name, join(parts));
}

std::string describe_nested(Type type) {
  std::vector<std::string> parts;
  for (const Member& member : type.members()) {
    parts.push_back((type.is_struct ? spelt_field_name(member.name) + ": " : "") +
                    describe(member.type));
  }
  if (type.length > 0) parts.push_back(std::to_string(type.length));
  const char* const name = type.is_struct ? "struct" : type.kind == Kind::Map ? "map" : "list";
  return formatted("{}({})", name, join(parts));
}

std::optional<Type> plain_type(std::string_view name) {
  if (const std::optional<Kind> kind = kind_named(name))
    return Type{*kind, *kind == Kind::Any || *kind == Kind::Null};
  if (name == "uint64") return kUint64;
  if (name == "int64" || name == "float64") return Type{name == "int64" ? Kind::Int : Kind::Float};
  for (const std::uint8_t bits : {8, 16, 32}) {
    for (const Type type : {Type{.kind = Kind::Int, .bits = bits},
                            Type{.kind = Kind::Int, .bits = bits, .is_unsigned = true},
                            Type{.kind = Kind::Float, .bits = bits}}) {
      if (name == describe(type) && name != "float8") return type;
    }
  }
  return std::nullopt;
}

/// After the first fault it is at the end of the text, and what it returns has no meaning.
class TypeParser {
 public:
  explicit TypeParser(std::string_view text) : rest_(text) {}

  std::expected<Type, std::string> whole() {
    const Type result = type(0);
    skip_spaces();
    if (!rest_.empty()) fail(formatted("`{}` follows the end of the type", printable(rest_, 20)));
    if (!fault_.empty()) return std::unexpected(fault_);
    return result;
  }

 private:
  Type fail(std::string fault) {
    if (fault_.empty()) fault_ = std::move(fault);
    rest_ = {};
    return {};
  }

  Type fail_for_lack_of(std::string_view what) {
    return fail(rest_.empty() ? formatted("{} is missing at the end", what)
                              : formatted("{} is missing before `{}`", what, printable(rest_, 20)));
  }

  void skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool accept(char mark) {
    skip_spaces();
    if (!rest_.starts_with(mark)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void expect(char mark) {
    if (!accept(mark)) fail_for_lack_of(formatted("`{}`", mark));
  }

  std::string_view take(std::size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string_view word() {
    skip_spaces();
    return take(std::ranges::find_if_not(rest_, is_name_byte) - rest_.begin());
  }

  /// A number, a unit or a zone.
  std::string_view argument() {
    skip_spaces();
    return take(rest_.find_first_of(",() \t\r\n"));
  }

  std::int64_t number(std::string_view what, std::int64_t least, std::int64_t most) {
    const std::optional<std::int64_t> value = parse_int(argument());
    if (value && *value >= least && *value <= most) return *value;
    fail(formatted("{} must be a whole number from {} to {}", what, least, most));
    return least;
  }

  std::uint32_t length() { return static_cast<std::uint32_t>(number("the length", 1, INT32_MAX)); }

  Type type(int depth) {
    const std::string_view name = word();
    if (name.empty()) return fail_for_lack_of("a type");
    if (!accept('(')) {
      const std::optional<Type> plain = plain_type(name);
      return plain ? *plain : fail_for_name(name);
    }
    const Type result = name == "nullable" ? nullable(depth) : with_arguments(name, depth);
    expect(')');
    return result;
  }

  Type fail_for_name(std::string_view name) {
    if (name == "list" || name == "array")
      return fail("write a list as `list(int)`, or as `array` if it may hold anything");
    if (name == "struct") return fail("a struct names its fields: `struct(sku: string, qty: int)`");
    if (name == "nullable") return fail("`nullable` takes a type: `nullable(int)`");
    if (plain_type(name)) return fail(formatted("`{}` takes nothing in brackets", name));
    auto names = std::ranges::to<std::vector<std::string>>(std::views::split(kPlainTypeNames, ' '));
    names.insert(names.end(), {"list", "struct", "nullable"});
    const std::optional<std::string> near = closest(name, names);
    return fail(formatted("no type is called `{}`; {}", printable(name, 60),
                          near ? formatted("did you mean `{}`?", *near)
                               : formatted("there are {}", listed(names, "and"))));
  }

  Type nullable(int depth) {
    skip_spaces();
    if (rest_.starts_with("nullable")) return fail("one `nullable` is enough");
    return type(depth).or_null();
  }

  Type with_arguments(std::string_view name, int depth) {
    if (name == "decimal") return decimal();
    if (name == "binary") return {.kind = Kind::Binary, .length = length()};
    if (name == "date_time" || name == "time" || name == "duration") return time(*kind_named(name));
    if (name != "list" && name != "map" && name != "struct") return fail_for_name(name);
    if (depth == kMaxSpeltDepth)
      return fail(formatted("it is nested more than {} deep, the limit", kMaxSpeltDepth));
    const Type nested = name == "list"  ? list(depth + 1)
                        : name == "map" ? map(depth + 1)
                                        : structure(depth + 1);
    return nested.with_nulls(false);
  }

  Type decimal() {
    const std::int64_t precision = number("the precision", 1, Decimal::kMaxDigits);
    if (!accept(',')) return fail("a decimal takes its precision and its scale: `decimal(12, 2)`");
    return {.kind = Kind::Decimal,
            .scale = static_cast<std::int8_t>(number("the scale", 0, precision)),
            .precision = static_cast<std::uint8_t>(precision)};
  }

  Type time(Kind kind) {
    Type result{kind};
    std::string_view text = argument();
    if (text.empty()) return fail_for_lack_of("a unit");
    const auto* const unit = std::ranges::find(kUnitNames, text);
    if (unit != kUnitNames.end()) {
      result.unit = static_cast<TimeUnit>(unit - kUnitNames.begin());
      if (!accept(',')) return result;
      text = argument();
      if (text.empty()) return fail_for_lack_of("a zone");
    }
    const std::optional<Zone> zone = zone_named(text);
    if (!zone && unit == kUnitNames.end()) {
      return fail(formatted("`{}` is no unit (`s`, `ms`, `us` or `ns`){}", printable(text, 60),
                            kind == Kind::DateTime ? " and no time zone" : ""));
    }
    if (kind == Kind::Duration) return fail("a duration has no zone");
    if (kind == Kind::Time && zone != Zone::Utc) return fail("a time's only zone is `UTC`");
    if (!zone) {
      return fail(formatted("`{}` is no time zone, such as `UTC`, `America/Chicago` or `+05:30`",
                            printable(text, 60)));
    }
    result.zone = *zone;
    return result;
  }

  Type list(int depth) {
    Type result = list_of(type(depth));
    if (accept(',')) result.length = length();
    return result;
  }

  Type map(int depth) {
    const Type key = type(depth);
    if (!accept(','))
      return fail("a map takes the types of its keys and its values: `map(string, int)`");
    if (is_boxed(key.kind) || key.kind == Kind::Null)
      return fail(formatted("a map's keys cannot be `{}`", printable(describe(key), 60)));
    return map_of(key, type(depth));
  }

  std::string field_name() {
    if (!accept('`')) {
      const std::string_view name = word();
      if (name.empty()) fail_for_lack_of("a field's name");
      return std::string(name);
    }
    std::string name;
    for (;;) {
      name += take(rest_.find('`'));
      if (take(1).empty()) fail("a name in backticks is not closed");
      if (!rest_.starts_with('`')) return name;
      name += take(1);
    }
  }

  Type structure(int depth) {
    std::vector<Member> fields;
    std::unordered_set<std::string> names;
    skip_spaces();
    for (bool more = !rest_.starts_with(')'); more; more = accept(',')) {
      std::string name = field_name();
      if (!accept(':')) {
        return fail(formatted(
            "the field `{}` needs `:` and its type; a name with other characters than letters, "
            "digits and `_` goes in backticks",
            printable(name, 60)));
      }
      if (!names.insert(name).second)
        return fail(formatted("two fields are called `{}`", printable(name, 60)));
      fields.push_back({std::move(name), type(depth)});
    }
    return struct_of(std::move(fields));
  }

  std::string_view rest_;
  std::string fault_;
};

}  // namespace

std::string describe(Type type) {
  if (type.has_members()) return describe_nested(type);
  if (is_time_or_span(type.kind)) return describe_time(type);
  const std::string_view name = kind_name(type.kind);
  if (type.kind == Kind::Decimal && type.is_unsigned && !is_uint64_sum(type)) return "uint64";
  if (type.kind == Kind::Decimal && type.scale != Type::kUnknownScale) {
    return formatted("decimal({}, {})", type.precision > 0 ? type.precision : Decimal::kMaxDigits,
                     type.scale);
  }
  if (type.bits > 0) return formatted("{}{}{}", type.is_unsigned ? "u" : "", name, type.bits);
  return type.length > 0 ? formatted("{}({})", name, type.length) : std::string(name);
}

std::string spelling_of(Type type) {
  const bool implied = type.kind == Kind::Null || type.kind == Kind::Any;
  return type.nullable && !implied ? formatted("nullable({})", describe(type)) : describe(type);
}

std::expected<Type, std::string> parse_type(std::string_view text) {
  return TypeParser(text).whole();
}

}  // namespace headrace
