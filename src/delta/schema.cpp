#include "delta/schema.h"

#include <algorithm>
#include <set>

#include "base/strings.h"
#include "column/decimal.h"
#include "column/fit.h"
#include "column/narrow_floats.h"
#include "column/parse.h"
#include "column/print.h"
#include "delta/json.h"

namespace headrace::delta {
namespace {

constexpr std::pair<std::string_view, Type> kScalars[] = {
    {"string", {Kind::String, true}},
    {"long", {Kind::Int, true}},
    {"integer", {.kind = Kind::Int, .nullable = true, .bits = 32}},
    {"short", {.kind = Kind::Int, .nullable = true, .bits = 16}},
    {"byte", {.kind = Kind::Int, .nullable = true, .bits = 8}},
    {"double", {Kind::Float, true}},
    {"float", {.kind = Kind::Float, .nullable = true, .bits = 32}},
    {"boolean", {Kind::Bool, true}},
    {"binary", {Kind::Binary, true}},
    {"date", {Kind::Date, true}},
    {"timestamp",
     {.kind = Kind::DateTime, .nullable = true, .unit = TimeUnit::Micros, .zone = Zone::Utc}},
    {"timestamp_ntz", {.kind = Kind::DateTime, .nullable = true, .unit = TimeUnit::Micros}},
    {"void", {Kind::Null, true}}};

std::optional<Type> parse_decimal_type(std::string_view text) {
  constexpr std::string_view kStart = "decimal(";
  const std::size_t comma = text.find(',');
  if (!text.starts_with(kStart) || !text.ends_with(')') || comma == std::string_view::npos)
    return std::nullopt;
  const std::size_t last = text.find_first_not_of(' ', comma + 1);
  const auto precision = parse_int(text.substr(kStart.size(), comma - kStart.size()));
  const auto scale = parse_int(text.substr(last, text.size() - 1 - last));
  if (!precision || !scale || *precision < 1 || *precision > Decimal::kMaxDigits || *scale < 0 ||
      *scale > *precision)
    return std::nullopt;
  return Type{Kind::Decimal, true, static_cast<std::int8_t>(*scale),
              static_cast<std::uint8_t>(*precision)};
}

bool allows_nulls(const Value& owner, std::string_view key) {
  const Value& flag = member(owner, key);
  return flag.kind() != Kind::Bool || flag.as<bool>();
}

/// Fills the rule's members. Absent if Headrace lacks a part of the type.
std::optional<Type> parse_type(const Value& json, NullRule& rule) {
  if (json.kind() == Kind::String) {
    const std::string& name = json.as<std::string>();
    const auto* const known =
        std::ranges::find(kScalars, name, [](auto each) { return each.first; });
    return known != std::ranges::end(kScalars) ? known->second : parse_decimal_type(name);
  }
  std::vector<Member> members;
  bool is_whole = true;
  const auto add = [&](std::string_view name, const Value& type, bool nullable) {
    const std::optional<Type> parsed = parse_type(type, rule.members.emplace_back(!nullable));
    is_whole &= parsed && !std::ranges::contains(members, name, &Member::name);
    members.push_back({std::string(name), parsed.value_or(Type())});
  };
  const std::string_view form = text_in(json, "type");
  if (form == "array")
    add("element", member(json, "elementType"), allows_nulls(json, "containsNull"));
  if (form == "map") {
    add("key", member(json, "keyType"), true);
    add("value", member(json, "valueType"), allows_nulls(json, "valueContainsNull"));
    is_whole &= !is_boxed(members.front().type.kind);
  }
  for (const Value& field : items_in(json, "fields"))
    add(text_in(field, "name"), member(field, "type"), allows_nulls(field, "nullable"));
  if (std::ranges::all_of(rule.members, &NullRule::is_lax)) rule.members.clear();
  if (!is_whole || members.empty()) return std::nullopt;
  return with_members({.kind = form == "array" ? Kind::Array : Kind::Map,
                       .nullable = true,
                       .is_struct = form == "struct"},
                      std::move(members));
}

Value type_json(Type type);

Value struct_json(Value::Array fields, std::span<const Member> added) {
  for (const auto& [name, type] : added) {
    fields.push_back(object({{"name", Value(name)},
                             {"type", type_json(type)},
                             {"nullable", Value(true)},
                             {"metadata", object({})}}));
  }
  return object({{"type", Value("struct")}, {"fields", Value(std::move(fields))}});
}

Value type_json(Type type) {
  const std::span<const Member> members = type.members();
  if (type.is_struct) return struct_json({}, members);
  if (type.kind == Kind::Array) {
    return object({{"type", Value("array")},
                   {"elementType", type_json(members[0].type)},
                   {"containsNull", Value(true)}});
  }
  if (type.kind == Kind::Map) {
    return object({{"type", Value("map")},
                   {"keyType", type_json(members[0].type)},
                   {"valueType", type_json(members[1].type)},
                   {"valueContainsNull", Value(true)}});
  }
  if (type.kind == Kind::Decimal)
    return Value(formatted("decimal({},{})", int{type.precision}, int{type.scale}));
  return Value(
      std::ranges::find(kScalars, type.or_null(), [](auto each) { return each.second; })->first);
}

/// `deltalake` spells out each byte's escape, where others have the byte itself.
std::string partition_bytes(std::string_view text) {
  constexpr std::string_view kEscape = "\\u00";
  constexpr std::size_t kEscapeBytes = 6;
  std::string digits;
  for (std::string_view rest = text; rest.starts_with(kEscape) && rest.size() >= kEscapeBytes;
       rest.remove_prefix(kEscapeBytes))
    digits += rest.substr(kEscape.size(), 2);
  const bool is_escaped = digits.size() / 2 * kEscapeBytes == text.size();
  return (is_escaped ? parse_binary(digits) : std::nullopt).value_or(std::string(text));
}

}  // namespace

const TableColumn* TableSchema::find(std::string_view name) const {
  const std::string wanted = lower_case(name);
  const auto found = std::ranges::find_if(columns, [&](const TableColumn& column) {
    return column.name.size() == wanted.size() && lower_case(column.name) == wanted;
  });
  return found != columns.end() ? &*found : nullptr;
}

std::vector<std::string> TableSchema::names() const {
  std::vector<std::string> all;
  all.reserve(columns.size());
  for (const TableColumn& column : columns) all.push_back(column.name);
  return all;
}

bool TableSchema::operator==(const TableSchema& other) const {
  return std::is_eq(compare(json, other.json)) && partition_columns == other.partition_columns;
}

std::optional<TableSchema> parse_schema(std::string_view text,
                                        std::span<const std::string> partition_columns) {
  TableSchema schema{parse_object(text).value_or(Value())};
  std::set<std::string> names;
  for (const Value& field : items_in(schema.json, "fields")) {
    TableColumn& column = schema.columns.emplace_back(std::string(text_in(field, "name")));
    if (!names.insert(lower_case(column.name)).second) return std::nullopt;
    const std::optional<Type> type = parse_type(member(field, "type"), column.nulls);
    if (!type) column.lacking = to_text(member(field, "type")) + " (Delta)";
    column.nulls.is_required = !allows_nulls(field, "nullable");
    column.type = type.value_or(Type{Kind::Any}).with_nulls(!column.nulls.is_required);
  }
  for (const std::string& name : partition_columns) {
    const TableColumn* const column = schema.find(name);
    if (column == nullptr || is_boxed(column->type.kind)) return std::nullopt;
    schema.partition_columns.push_back(column->name);
  }
  return schema.columns.empty() ? std::nullopt : std::optional(std::move(schema));
}

std::string schema_text(const Value& json, std::span<const Member> added) {
  return to_json(struct_json(items_in(json, "fields"), added));
}

bool has_field_metadata(const Value& json, std::string_view prefix) {
  const auto has_it = [&](const Value& part) { return has_field_metadata(part, prefix); };
  const auto is_meant = [&](const auto& entry) { return entry.first.starts_with(prefix); };
  if (json.kind() != Kind::Map) return false;
  return std::ranges::any_of(entries_of(member(json, "metadata")), is_meant) ||
         std::ranges::any_of(items_in(json, "fields"), has_it) || has_it(member(json, "type")) ||
         has_it(member(json, "elementType")) || has_it(member(json, "keyType")) ||
         has_it(member(json, "valueType"));
}

std::optional<Type> table_type(Type stored) {
  Type type{stored.kind, true};
  switch (stored.kind) {
    case Kind::Time:
    case Kind::Duration: return std::nullopt;
    case Kind::Null:
    case Kind::Any:
    case Kind::Uuid: return Type{Kind::String, true};
    case Kind::Int: type.bits = stored.is_unsigned ? stored.bits * 2 % 64 : stored.bits; break;
    case Kind::Float: type.bits = stored.bits > 0 ? 32 : 0; break;
    case Kind::Decimal: return Type{Kind::Decimal, true, stored.scale, stored.precision};
    case Kind::DateTime:
      type.unit = TimeUnit::Micros;
      type.zone = stored.zone == Zone::None ? Zone::None : Zone::Utc;
      break;
    default: break;
  }
  if (!stored.has_members()) return type;
  std::vector<Member> members;
  for (const auto& [name, inner] : stored.members()) {
    const std::optional<Type> held = table_type(inner);
    if (!held) return std::nullopt;
    members.push_back({name, *held});
  }
  type.is_struct = stored.is_struct;
  return with_members(type, std::move(members));
}

std::optional<Value> parse_partition_value(const Value& text, Type type) {
  const std::string written = to_text(text);
  if (written.empty()) return Value();
  if (type.kind == Kind::Binary) return Value(Kind::Binary, partition_bytes(written));
  std::optional<Value> value = parse_scalar(type.kind, written);
  if (value && type.kind == Kind::Float && type.bits > 0)
    value = Value(nearest_of_width(value->as<double>(), type.bits));
  if (!value) return std::nullopt;
  RowFailures misfits;
  const Column held = fitted(Column::constant(type.kind, *value, 1), type, misfits);
  return misfits.empty() ? std::optional(held.value(0)) : std::nullopt;
}

Value partition_text(const Value& value) {
  if (value.kind() != Kind::DateTime) return value.is_null() ? value : Value(to_text(value));
  const auto time = value.as<DateTime>();
  std::string clock = to_text(Value(DateTime(time.seconds, 0)));
  if (time.zone == Zone::None) std::ranges::replace(clock, 'T', ' ');
  return Value(
      formatted("{}.{:06}{}", clock, time.nanos / 1000, time.zone == Zone::None ? "" : "Z"));
}

}  // namespace headrace::delta
