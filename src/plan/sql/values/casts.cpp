#include <algorithm>
#include <limits>

#include "base/strings.h"
#include "cxl/checker/typing.h"
#include "cxl/types.h"
#include "plan/sql/values/values.h"
#include "sql/parse.h"

namespace headrace::sql {
namespace {

struct SqlType {
  std::string_view name;
  Kind kind;
  /// Of an int or a float, if fewer than 64.
  int bits = 0;
  bool is_unsigned = false;
};

/// The first of each kind is the name in messages.
constexpr SqlType kSqlTypes[] = {{"BOOLEAN", Kind::Bool},
                                 {"BOOL", Kind::Bool},
                                 {"BIGINT", Kind::Int},
                                 {"INT8", Kind::Int},
                                 {"LONG", Kind::Int},
                                 {"HUGEINT", Kind::Int},
                                 {"INTEGER", Kind::Int, 32},
                                 {"INT", Kind::Int, 32},
                                 {"INT4", Kind::Int, 32},
                                 {"SIGNED", Kind::Int, 32},
                                 {"SMALLINT", Kind::Int, 16},
                                 {"INT2", Kind::Int, 16},
                                 {"TINYINT", Kind::Int, 8},
                                 {"UBIGINT", Kind::Int, 63, true},
                                 {"UINTEGER", Kind::Int, 32, true},
                                 {"USMALLINT", Kind::Int, 16, true},
                                 {"UTINYINT", Kind::Int, 8, true},
                                 {"DOUBLE", Kind::Float},
                                 {"FLOAT8", Kind::Float},
                                 {"FLOAT", Kind::Float, 32},
                                 {"REAL", Kind::Float, 32},
                                 {"FLOAT4", Kind::Float, 32},
                                 {"DECIMAL", Kind::Decimal},
                                 {"NUMERIC", Kind::Decimal},
                                 {"VARCHAR", Kind::String},
                                 {"TEXT", Kind::String},
                                 {"STRING", Kind::String},
                                 {"CHAR", Kind::String},
                                 {"CHARACTER", Kind::String},
                                 {"JSON", Kind::String},
                                 {"DATE", Kind::Date},
                                 {"TIMESTAMP", Kind::DateTime},
                                 {"DATETIME", Kind::DateTime},
                                 {"TIMESTAMPTZ", Kind::DateTime},
                                 {"TIME", Kind::Time},
                                 {"INTERVAL", Kind::Duration},
                                 {"UUID", Kind::Uuid},
                                 {"BLOB", Kind::Binary},
                                 {"BYTEA", Kind::Binary}};

using Rewrites = std::initializer_list<std::pair<std::string_view, std::string_view>>;

/// The text with the first match of each pattern replaced, in turn.
ExprPtr rewritten(ExprPtr letters, Rewrites rewrites, const Span& span) {
  for (const auto& [pattern, replacement] : rewrites)
    letters = function("replace_match", {letters, text(pattern), text(replacement)}, span);
  return letters;
}

constexpr std::pair<std::string_view, std::string_view> kSlashedDay = {R"(^(\d{4})/(\d+)/)",
                                                                       R"(\1-\2-)"};

/// Converts one value, with CXL's `to_` functions or with its `try_` ones.
struct Caster {
  bool is_strict;
  Span span;

  ExprPtr convert(std::string_view to, std::vector<ExprPtr> args) const {
    return function(formatted("{}_{}", is_strict ? "to" : "try", to), std::move(args), span);
  }

  /// Tries the quick conversion first, and takes the general one only for the rows that need it.
  ExprPtr of_text(const ExprPtr& value, std::string_view to, const ExprPtr& general) const {
    return operation(cxl::Op::Coalesce, {function(formatted("try_{}", to), {value}, span), general},
                     span);
  }

  ExprPtr trimmed(const ExprPtr& value) const { return function("trim", {value}, span); }

  /// A float is rounded half to even, and anything else away from zero.
  ExprPtr to_int(const ExprPtr& value) const {
    switch (value->type.kind) {
      case Kind::Float: return convert("int", {function("round_even", {value, integer(0)}, span)});
      case Kind::Decimal: return convert("int", {function("round_half_up", {value}, span)});
      case Kind::String: {
        const ExprPtr rounded =
            function("round_half_up", {function("try_decimal", {trimmed(value)}, span)}, span);
        const ExprPtr general = of_text(value, "int", function("try_int", {rounded}, span));
        return is_strict ? operation(cxl::Op::Coalesce, {general, convert("int", {value})}, span)
                         : general;
      }
      default: return convert("int", {value});
    }
  }

  ExprPtr to_float(const ExprPtr& value) const {
    if (value->type.kind == Kind::Bool) return as_float(to_int(value));
    if (is_numeric(value->type.kind)) return as_float(value);
    if (value->type.kind != Kind::String) return convert("float", {value});
    // CXL's conversion reads only finite numbers.
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    constexpr std::pair<std::string_view, double> kWords[] = {
        {"(?i) *-inf(inity)? *", -kInfinity},
        {"(?i) *[+]?inf(inity)? *", kInfinity},
        {"(?i) *[+-]?nan *", std::numeric_limits<double>::quiet_NaN()}};
    ExprPtr rest = convert("float", {trimmed(value)});
    for (const auto& [pattern, number] : kWords)
      rest = choice(
          {function("matches", {value, text(pattern)}, span), cxl::literal(Value(number)), rest},
          span);
    return of_text(value, "float", rest);
  }

  ExprPtr to_text(const ExprPtr& value) const {
    if (value->type.kind == Kind::Binary)
      return function(is_strict ? "decode" : "try_decode", {value}, span);
    const Type type = value->type;
    if (type.kind == Kind::Float) return float_text(value);
    if (type.kind == Kind::Decimal && type.scale > 0)
      return function("to_string", {function("pad_scale", {value, integer(type.scale)}, span)},
                      span);
    if ((type.kind == Kind::Array || type.kind == Kind::Map) && !parts_of_interval(value))
      refuse(span, "converting a list or a struct to text", "use `to_json` or `array_to_string`");
    ExprPtr plain = function("to_string", {value}, span);
    if (type.kind != Kind::DateTime && type.kind != Kind::Time) return plain;
    plain = rewritten(plain, {{R"((\.\d*[1-9])0+(\D|$))", R"(\1\2)"}}, span);
    return type.zone == Zone::None
               ? plain
               : rewritten(plain, {{"Z$", "+00"}, {R"(([+-]\d\d):00$)", R"(\1)"}}, span);
  }

  /// Below 1e-4 it has an exponent, of at least two digits.
  ExprPtr float_text(const ExprPtr& value) const {
    const ExprPtr plain = function("lower", {function("to_float_string", {value}, span)}, span);
    const ExprPtr small = rewritten(
        plain,
        {{R"(e-(\d)$)", R"(e-0\1)"}, {R"(0\.0000([1-9])(\d*))", R"(\1.\2e-05)"}, {R"(\.e)", "e"}},
        span);
    return choice({compare("<", function("abs", {value}, span), cxl::literal(Value(1e-4)), span),
                   small, plain},
                  span);
  }

  /// Unless it `reads_offset`, the time is the one that is written. Otherwise it is in UTC.
  ExprPtr time_of_text(ExprPtr value, bool reads_offset) const {
    if (!reads_offset)
      value = rewritten(value, {{R"((:[\d.]+) *(Z|UTC|[+-]\d\d(:?\d\d)?) *$)", R"(\1)"}}, span);
    const ExprPtr whole = rewritten(trimmed(value),
                                    {kSlashedDay,
                                     {R"(^[\d-]+$)", R"(\0 00:00)"},
                                     {R"((\d)T)", R"(\1 )"},
                                     {R"(( \d+:\d+)($|[^:\d]))", R"(\1:00\2)"},
                                     {R"((:[\d.]+) *(Z|UTC)?$)", R"(\1+00)"}},
                                    span);
    // The minutes of an offset look like the end of a time, and so were given one too.
    const ExprPtr exact = rewritten(
        whole, {{R"( *([+-]\d\d):?(\d\d)(\+00)?$)", R"(\1\2)"}, {R"( *([+-]\d\d)$)", R"(\1:00)"}},
        span);
    const ExprPtr general = function("try_datetime", {exact, text("%Y-%m-%d %H:%M:%S%.f%z")}, span);
    const ExprPtr found =
        of_text(value, "datetime",
                function("to_zone",
                         {function("in_zone", {general, text("UTC")}, span), text("UTC")}, span));
    return is_strict ? operation(cxl::Op::Coalesce, {found, convert("datetime", {value})}, span)
                     : found;
  }

  ExprPtr to_kind(const ExprPtr& value, Kind kind) const {
    const Kind from = value->type.kind;
    const bool is_text = from == Kind::String;
    switch (kind) {
      case Kind::Int: return to_int(value);
      case Kind::Float: return to_float(value);
      case Kind::String: return to_text(value);
      case Kind::Decimal:
        return convert("decimal",
                       {is_text ? trimmed(value) : (from == Kind::Bool ? to_int(value) : value)});
      case Kind::Bool:
        if (is_numeric(from)) return compare("<>", value, integer(0), span);
        if (!is_text) return convert("bool", {value});
        return of_text(value, "bool",
                       choice({function("matches", {value, text("(?i)[ty]")}, span), truth(true),
                               function("matches", {value, text("(?i)[fn]")}, span), truth(false),
                               convert("bool", {trimmed(value)})},
                              span));
      case Kind::Date:
        if (!is_text) return convert("date", {value});
        // The day of a time is the one that is written, whatever offset follows.
        return of_text(
            value, "date",
            convert("date",
                    {rewritten(trimmed(value), {kSlashedDay, {R"([ T]\d\d?:\d\d.*)", ""}}, span)}));
      case Kind::DateTime:
        return is_text ? time_of_text(value, /*reads_offset=*/false) : convert("datetime", {value});
      case Kind::Duration: return is_text ? interval_of_text(value, is_strict, span) : nullptr;
      case Kind::Binary:
        return is_text ? function("encode", {value}, span) : convert("binary", {value});
      case Kind::Time:
        if (!is_text) return convert("time", {value});
        return of_text(
            value, "time",
            convert("time", {rewritten(trimmed(value),
                                       {{R"(^\d{4}-\d+-\d+[ T]([\d:.]+).*)", R"(\1)"}}, span)}));
      case Kind::Uuid: return convert("uuid", {value});
      default: return nullptr;
    }
  }
};

/// Whether there is a conversion at all.
bool converts(Kind from, Kind to) {
  if (from == Kind::String || from == Kind::Any || to == Kind::String) return !is_boxed(to);
  if (from <= Kind::Decimal && to <= Kind::Decimal) return true;
  if (from == Kind::DateTime) return to == Kind::Date || to == Kind::Time;
  if (from == Kind::Date) return to == Kind::DateTime;
  return (from == Kind::Uuid && to == Kind::Binary) || (from == Kind::Binary && to == Kind::Uuid);
}

const SqlType& type_named(const Name& name) {
  std::vector<std::string> names;
  for (const SqlType& type : kSqlTypes) {
    names.push_back(lower_case(type.name));
    if (names.back() == name.text) return type;
  }
  Diagnostic::error("E203", formatted("unknown type `{}`", printable(name.text)))
      .at(name.span)
      .suggest(name.text, names)
      .raise();
}

ExprPtr to_fixed(const Caster& caster, const ExprPtr& value, const TypeName& type) {
  const int precision = type.sizes.empty() ? 18 : type.sizes[0];
  const int scale = type.sizes.empty() ? 3 : (type.sizes.size() > 1 ? type.sizes[1] : 0);
  if (precision < 1 || precision > Decimal::kMaxDigits || scale > precision ||
      type.sizes.size() > 2) {
    Diagnostic::error("E200", "a DECIMAL has 1 to 38 digits, and at most as many after its point")
        .at(type.name.span)
        .raise();
  }
  const ExprPtr number = value->type.kind == Kind::Float
                             ? value
                             : cast(value, Kind::Decimal, caster.span, caster.is_strict);
  return caster.convert("fixed", {function("round_half_up", {number, integer(scale)}, caster.span),
                                  integer(precision), integer(scale)});
}

/// To whole seconds, milliseconds or microseconds, whichever first holds so many places.
ExprPtr rounded_time(const ExprPtr& time, int places, const Span& span) {
  if (places > 3) return time;
  const ExprPtr micros = function(
      "round_half_up",
      {function("epoch_microseconds", {time}, span), integer(places == 0 ? -6 : -3)}, span);
  return function("from_epoch", {micros, text("us")}, span);
}

}  // namespace

ExprPtr as_instant(const ExprPtr& value, const Span& span, bool is_strict) {
  // The plain cast also checks a literal.
  ExprPtr time = cast(value, Kind::DateTime, span, is_strict);
  if (value->type.kind == Kind::String)
    time = Caster{is_strict && value->op != cxl::Op::Literal, span}.time_of_text(
        value, /*reads_offset=*/true);
  return time->type.zone != Zone::None ? time : function("in_zone", {time, text("UTC")}, span);
}

ExprPtr as_json(const ExprPtr& value, const Span& span) {
  // CXL writes a decimal as a string, and a time with a `T`.
  const Kind kind = value->type.kind;
  if (kind == Kind::Decimal) return cast(as_float(value), Kind::String, span);
  return function("to_json", {kind == Kind::DateTime ? cast(value, Kind::String, span) : value},
                  span);
}

std::string_view type_word(Kind kind) {
  const auto* const found = std::ranges::find(kSqlTypes, kind, &SqlType::kind);
  if (found != std::end(kSqlTypes)) return found->name;
  if (kind == Kind::Null || kind == Kind::Any)
    return kind == Kind::Null ? "NULL" : "a value of any type";
  return kind == Kind::Array ? "a list" : "a struct";
}

ExprPtr cast(const ExprPtr& value, Kind kind, const Span& span, bool is_strict) {
  const Kind from = value->type.kind;
  if (from == kind) return value;
  if (from == Kind::Null) return cxl::null_of(kind, {});
  ExprPtr result = converts(from, kind) ? Caster{is_strict, span}.to_kind(value, kind) : nullptr;
  if (!result) {
    Diagnostic::error("E200",
                      formatted("cannot convert {} to {}", type_word(from), type_word(kind)))
        .at(span)
        .raise();
  }
  if (const Value* letters = written(value, Kind::String);
      letters != nullptr && is_strict && result->op != cxl::Op::Literal && kind != Kind::Duration) {
    // Parts of the conversion that are not needed may fail, and so were not folded.
    result = Caster{false, span}.to_kind(value, kind);
    if (result->op != cxl::Op::Literal || result->literal.is_null()) {
      Diagnostic::error(
          "E200",
          formatted("'{}' is not a {}", printable(letters->as<std::string>(), 60), type_word(kind)))
          .at(span)
          .raise();
    }
  }
  return result;
}

ExprPtr cast(const ExprPtr& value, const TypeName& type, bool is_strict, const Span& span) {
  const auto& [name, kind, bits, is_unsigned] = type_named(type.name);
  const Caster caster{is_strict, span};
  if (kind == Kind::Decimal) return to_fixed(caster, value, type);
  if (name == "JSON" && value->type.kind != Kind::String) return as_json(value, span);
  if (name == "TIMESTAMPTZ") return as_instant(value, span, is_strict);
  if (kind == Kind::Duration && parts_of_interval(value)) return value;
  ExprPtr result = cast(value, kind, span, is_strict);
  if (kind == Kind::DateTime) {
    if (result->type.zone != Zone::None) result = function("to_zone", {result, text("UTC")}, span);
    return type.sizes.empty() ? result : rounded_time(result, type.sizes[0], span);
  }
  if (bits == 0) return result;
  if (kind == Kind::Float) return function("to_width", {result, integer(bits)}, span);
  const auto most =
      static_cast<std::int64_t>((std::uint64_t{1} << (is_unsigned ? bits : bits - 1)) - 1);
  return caster.convert("range", {result, integer(is_unsigned ? 0 : -most - 1), integer(most)});
}

}  // namespace headrace::sql
