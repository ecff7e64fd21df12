#include "config/yaml.h"

#include <ranges>
#include <unordered_map>

#include "base/diagnostic.h"
#include "column/parse.h"
#include "column/print.h"

namespace headrace::config {

Yaml yaml_of(const Value& value, const Span& place) {
  Yaml tree{.span = place};
  if (value.kind() == Kind::Array) {
    tree.form = Yaml::Form::List;
    for (const Value& item : value.array()) tree.items.push_back(yaml_of(item, place));
  } else if (value.kind() == Kind::Map) {
    tree.form = Yaml::Form::Map;
    for (const auto& [key, item] : value.map())
      tree.entries.push_back({{key, place}, yaml_of(item, place)});
  } else if (!value.is_null()) {
    tree = {Yaml::Form::Scalar, value.kind() == Kind::String, to_text(value), place};
  }
  return tree;
}

void put(Yaml& map, std::string_view key, Yaml value) {
  map.form = Yaml::Form::Map;
  if (Yaml* old = find(map, key)) {
    *old = std::move(value);
  } else {
    const Span place = value.span;
    map.entries.push_back({{std::string(key), place}, std::move(value)});
  }
}

Yaml* find(Yaml& map, std::string_view key) {
  for (Yaml::Entry& entry : map.entries) {
    if (entry.key.text == key) return &entry.value;
  }
  return nullptr;
}

bool is_null_word(std::string_view text) {
  return text == "null" || text == "Null" || text == "NULL" || text == "~";
}

const Yaml::Entry* Yaml::find(std::string_view key) const {
  for (const Entry& entry : entries) {
    if (entry.key.text == key) return &entry;
  }
  return nullptr;
}

std::vector<std::string> Yaml::keys() const {
  return std::ranges::to<std::vector>(
      std::views::transform(entries, [](const Entry& entry) { return entry.key.text; }));
}

const Yaml& Yaml::operator[](std::string_view key) const {
  static const Yaml absent;
  const Entry* entry = find(key);
  return entry != nullptr ? entry->value : absent;
}

bool read_flag(const Yaml& value, bool otherwise) {
  return value ? *parse_bool(value.text) : otherwise;
}

std::optional<std::uint64_t> read_count(const Yaml& value) {
  if (!value) return {};
  return static_cast<std::uint64_t>(*parse_int(value.text));
}

std::optional<double> read_number(const Yaml& value) {
  return value ? parse_float(value.text) : std::nullopt;
}

std::optional<Name> read_name(const Yaml& value) {
  if (!value) return {};
  return value.name();
}

std::string read_text_or(const Yaml& value, std::string_view otherwise) {
  return value ? value.text : std::string(otherwise);
}

std::optional<std::uint64_t> read_byte_size(const Yaml& value) {
  if (!value) return {};
  if (const auto size = parse_byte_size(value.text); size && *size > 0) return size;
  Diagnostic::error("E443", formatted("`{}` is not a size", printable(value.text)))
      .at(value.span)
      .help("write a positive number of bytes, or one with `K`, `M` or `G`, such as `256M`")
      .raise();
}

std::vector<Name> read_names(const Yaml& value) {
  if (value.is_scalar()) return {value.name()};
  std::vector<Name> names;
  names.reserve(value.items.size());
  for (const Yaml& item : value.items) names.push_back(field_of(item).name());
  return names;
}

std::vector<std::string> read_texts(const Yaml& list) {
  return std::ranges::to<std::vector>(std::views::transform(list.items, &Yaml::text));
}

// NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): either way it is a part of `item`.
const Yaml& field_of(const Yaml& item) { return item.is_scalar() ? item : item["field"]; }

Value read_value(Kind kind, const Name& text, std::string_view subject, std::string_view code) {
  if (auto value = parse_scalar(kind, text.text)) return *value;
  Diagnostic error =
      Diagnostic::error(code, formatted("{} must be of type `{}`, but is `{}`", subject,
                                        kind_name(kind), printable(text.text)));
  if (kind == Kind::Date) error.help("write it in the format of `2024-01-31`");
  if (kind == Kind::DateTime) error.help("write it in the format of `2024-01-31T08:30:00`");
  error.at(text.span).raise();
}

Value read_untyped(const Yaml& value) {
  if (!value) return {};
  if (value.form == Yaml::Form::List) {
    Value::Array items;
    for (const Yaml& item : value.items) items.push_back(read_untyped(item));
    return Value(std::move(items));
  }
  if (value.form == Yaml::Form::Map) {
    Value::Map entries;
    for (const auto& [key, item] : value.entries)
      entries.emplace_back(key.text, read_untyped(item));
    return Value(std::move(entries));
  }
  if (value.quoted) return Value(value.text);
  if (is_null_word(value.text)) return {};
  if (value.text == "true" || value.text == "false") return Value(value.text == "true");
  if (const auto whole = parse_int(value.text)) return Value(*whole);
  if (const auto number = parse_float(value.text)) return Value(*number);
  return Value(value.text);
}

void check_distinct(const std::vector<Name>& names, std::string_view list, std::string_view code) {
  std::unordered_map<std::string_view, const Name*> seen;
  for (const Name& name : names) {
    const auto [first, is_new] = seen.emplace(name.text, &name);
    if (is_new) continue;
    Diagnostic::error(code, formatted("`{}` names `{}` twice", list, printable(name.text)))
        .at(name.span)
        .note("it is first named here", first->second->span)
        .raise();
  }
}

}  // namespace headrace::config
