#include "format/arrow/types.h"

#include <algorithm>
#include <charconv>
#include <memory>
#include <ranges>

#include "base/strings.h"

namespace headrace::arrow_c {
namespace {

constexpr std::string_view kUnits = "smun";

char unit_of(const StoredType& type) { return type.format[2]; }
std::string_view zone_of(const StoredType& type) { return std::string_view(type.format).substr(4); }

Kind kind_of(std::string_view format) {
  if (format == "n") return Kind::Null;
  if (format == "b") return Kind::Bool;
  if (format.size() == 1 && std::string_view("cCsSiIlL").contains(format)) return Kind::Int;
  if (format == "f" || format == "g") return Kind::Float;
  if (format == "u" || format == "U" || format == "vu") return Kind::String;
  if (format.starts_with("d:")) return Kind::Decimal;
  if (format.starts_with("td")) return Kind::Date;
  if (format.starts_with("ts")) return Kind::DateTime;
  if (format == "+l" || format == "+L" || format.starts_with("+w:")) return Kind::Array;
  if (format == "+s" || format == "+m") return Kind::Map;
  return Kind::Any;
}

void read_digits(StoredType& type) {
  const char* const end = type.format.data() + type.format.size();
  const char* const comma = std::from_chars(type.format.data() + 2, end, type.precision).ptr;
  std::from_chars(comma + 1, end, type.scale);
  if (type.precision > Decimal::kMaxDigits || type.scale < 0 || type.scale > Decimal::kMaxDigits) {
    type.kind = Kind::Any;
  }
}

/// Whether its values can be arrays or maps, whose keys are distinct strings.
bool has_usable_parts(const StoredType& type) {
  if (std::ranges::contains(type.children, Kind::Any, &StoredType::kind)) return false;
  if (type.format == "+m") return type.children[0].children[0].kind == Kind::String;
  return std::ranges::all_of(type.children, [&](const StoredType& child) {
    return std::ranges::count(type.children, child.name, &StoredType::name) == 1;
  });
}

/// What an exported schema points into.
struct SchemaParts {
  std::string format;
  std::string name;
  std::vector<Owned<ArrowSchema>> children;
  std::vector<ArrowSchema*> pointers;
  Owned<ArrowSchema> dictionary;
};

std::optional<StoredType> common_decimal(const StoredType& a, const StoredType& b) {
  const int scale = std::max(a.scale, b.scale);
  const int precision = std::max(a.precision - a.scale, b.precision - b.scale) + scale;
  return decimal_type(std::min(precision, Decimal::kMaxDigits), scale);
}

/// The fields of structs match by name.
std::optional<StoredType> common_nested(StoredType a, const StoredType& b) {
  if (a.format != b.format) return std::nullopt;
  for (const StoredType& part : b.children) {
    const auto known = std::ranges::find(a.children, part.name, &StoredType::name);
    if (known == a.children.end()) {
      a.children.push_back(part);
    } else if (std::optional<StoredType> both = common_form(*known, part)) {
      *known = *std::move(both);
    } else {
      return std::nullopt;
    }
  }
  return a;
}

std::optional<StoredType> common_values(const StoredType& a, const StoredType& b) {
  if (a.kind == Kind::Any || b.kind == Kind::Null) return a;
  if (b.kind == Kind::Any || a.kind == Kind::Null) return b;
  if (a.kind != b.kind) return std::nullopt;
  if (is_boxed(a.kind)) return common_nested(a, b);
  if (a.kind == Kind::Decimal) return common_decimal(a, b);
  if (a.kind == Kind::DateTime) {
    if (zone_of(a).empty() != zone_of(b).empty()) return std::nullopt;
    const char unit = kUnits[std::max(kUnits.find(unit_of(a)), kUnits.find(unit_of(b)))];
    return timestamp_type(unit, zone_of(a) == zone_of(b) ? zone_of(a) : "UTC");
  }
  return a.index_format.empty() ? a : b;
}

std::string_view name_of_lacking(std::string_view format) {
  if (format == "z" || format == "Z" || format == "vz") return "binary";
  if (format == "e") return "float16";
  if (format.starts_with("w:")) return "fixed-size binary";
  if (format.starts_with("tt")) return "time of day";
  if (format.starts_with("tD")) return "duration";
  if (format.starts_with("ti")) return "interval";
  if (format.starts_with("+u")) return "union";
  if (format.starts_with("+v")) return "list view";
  return format == "+r" ? "run-end encoded" : format;
}

std::string describe_parts(const StoredType& type, bool with_names) {
  std::vector<std::string> parts;
  parts.reserve(type.children.size());
  for (const StoredType& child : type.children) {
    parts.push_back((with_names ? child.name + ": " : "") + describe(child));
  }
  return join(parts);
}

}  // namespace

StoredType import_type(const ArrowSchema& schema, bool top) {
  StoredType type;
  if (schema.dictionary != nullptr) {
    type = import_type(*schema.dictionary);
    if (!type.index_format.empty()) type.kind = Kind::Any;
    type.index_format = schema.format;
  } else {
    type = {.kind = kind_of(schema.format), .format = schema.format};
    if (type.kind == Kind::Decimal) read_digits(type);
    for (const ArrowSchema* child : std::span(schema.children, schema.n_children)) {
      type.children.push_back(import_type(*child));
    }
    if (!top && !has_usable_parts(type)) type.kind = Kind::Any;
  }
  type.name = schema.name != nullptr ? schema.name : "";
  type.nullable = (schema.flags & ARROW_FLAG_NULLABLE) != 0 || type.kind == Kind::Null;
  return type;
}

Owned<ArrowSchema> export_type(const StoredType& type) {
  auto parts = std::make_unique<SchemaParts>(type.format, type.name);
  if (type.index_format.empty()) {
    for (const StoredType& child : type.children) parts->children.push_back(export_type(child));
    for (Owned<ArrowSchema>& child : parts->children) parts->pointers.push_back(child.get());
  } else {
    StoredType values = type;
    parts->format = std::exchange(values.index_format, {});
    parts->dictionary = export_type(values);
  }
  Owned<ArrowSchema> schema;
  *schema.get() = {.format = parts->format.c_str(),
                   .name = parts->name.c_str(),
                   .flags = type.nullable ? ARROW_FLAG_NULLABLE : 0,
                   .n_children = std::ssize(parts->pointers),
                   .children = parts->pointers.data(),
                   .dictionary = parts->dictionary ? parts->dictionary.get() : nullptr,
                   .release = [](ArrowSchema* self) {
                     delete static_cast<SchemaParts*>(self->private_data);
                     self->release = nullptr;
                   }};
  schema.get()->private_data = parts.release();
  return schema;
}

StoredType written_form(const StoredType& type) {
  const auto part = [](const StoredType& child, const std::string& name, bool nullable = true) {
    StoredType form = written_form(child);
    form.index_format.clear();
    form.name = name;
    form.nullable = nullable;
    return form;
  };
  StoredType form = scalar_type(type.kind);
  if (type.kind == Kind::Any) return type;
  if (type.kind == Kind::Decimal) form = decimal_type(type.precision, type.scale);
  if (type.kind == Kind::DateTime) form.format = type.format;
  if (type.kind == Kind::String && !type.index_format.empty()) form.index_format = "i";
  if (type.kind == Kind::Array) form = list_type(part(type.children[0], {}));
  if (type.kind == Kind::Map) form = {.kind = Kind::Map, .format = type.format};
  if (is_struct(type)) {
    for (const StoredType& child : type.children) form.children.push_back(part(child, child.name));
  } else if (type.kind == Kind::Map) {
    const std::vector<StoredType>& entry = type.children[0].children;
    form.children = {{.kind = Kind::Map,
                      .format = "+s",
                      .name = "entries",
                      .nullable = false,
                      .children = {part(entry[0], "key", false), part(entry[1], "value")}}};
  }
  form.name = type.name;
  return form;
}

std::optional<StoredType> common_form(const StoredType& a, const StoredType& b) {
  std::optional<StoredType> both = common_values(a, b);
  if (both) both->name = a.name;
  return both;
}

StoredType scalar_type(Kind kind) {
  switch (kind) {
    case Kind::Null: return {};
    case Kind::Bool: return {kind, "b"};
    case Kind::Int: return {kind, "l"};
    case Kind::Float: return {kind, "g"};
    case Kind::Decimal: return decimal_type(Decimal::kMaxDigits, 0);
    case Kind::Date: return {kind, "tdD"};
    case Kind::DateTime: return timestamp_type('u', {});
    default: return {Kind::String, "u"};
  }
}

StoredType decimal_type(int precision, int scale) {
  return {.kind = Kind::Decimal,
          .format = formatted("d:{},{}", precision, scale),
          .precision = precision,
          .scale = scale};
}

StoredType timestamp_type(char unit, std::string_view zone) {
  return {Kind::DateTime, formatted("ts{}:{}", unit, zone)};
}

StoredType list_type(StoredType element) {
  element.name = "element";
  return {.kind = Kind::Array, .format = "+l", .children = {std::move(element)}};
}

std::int64_t ticks_per_second(const StoredType& type) {
  constexpr std::int64_t kTicks[] = {1, 1'000, 1'000'000, 1'000'000'000};
  return kTicks[kUnits.find(unit_of(type))];
}

std::vector<std::string> names_of(std::span<const StoredType> columns) {
  return std::ranges::to<std::vector>(std::views::transform(columns, &StoredType::name));
}

std::string describe(const StoredType& type) {
  switch (kind_of(type.format)) {
    case Kind::Decimal: return formatted("decimal({}, {})", type.precision, type.scale);
    case Kind::DateTime:
      return formatted("date_time({}{}{}{})", unit_of(type), unit_of(type) == 's' ? "" : "s",
                       zone_of(type).empty() ? "" : ", ", zone_of(type));
    case Kind::Array: return formatted("list({})", describe_parts(type, false));
    case Kind::Map:
      return is_struct(type) ? formatted("struct({})", describe_parts(type, true))
                             : formatted("map({})", describe_parts(type.children[0], false));
    case Kind::Any: return std::string(name_of_lacking(type.format));
    default: return std::string(kind_name(kind_of(type.format)));
  }
}

}  // namespace headrace::arrow_c
