#include "delta/json.h"

#include <algorithm>

#include "column/json_text.h"
#include "cxl/functions/json_syntax.h"

namespace headrace::delta {

std::optional<Value> parse_object(std::string_view text) {
  const Buffer padded(text.size());
  text.copy(padded.data(), text.size());
  const auto checked = cxl::check_json({padded.data(), text.size()});
  if (!checked || !checked->text.starts_with('{')) return std::nullopt;
  return json_text::to_value({json_text::Tag::Object, checked->text});
}

const Value& member(const Value& object, std::string_view key) {
  static const Value kNull;
  const Value* const found = object.kind() == Kind::Map ? object.find(key) : nullptr;
  return found != nullptr ? *found : kNull;
}

std::string_view text_in(const Value& object, std::string_view key) {
  const Value& found = member(object, key);
  return found.kind() == Kind::String ? std::string_view(found.as<std::string>()) : "";
}

std::optional<std::int64_t> number_in(const Value& object, std::string_view key) {
  const Value& found = member(object, key);
  return found.kind() == Kind::Int ? std::optional(found.as<std::int64_t>()) : std::nullopt;
}

const Value::Array& items_in(const Value& object, std::string_view key) {
  static const Value::Array kNone;
  const Value& found = member(object, key);
  return found.kind() == Kind::Array ? found.array() : kNone;
}

const Value::Map& entries_of(const Value& object) {
  static const Value::Map kNone;
  return object.kind() == Kind::Map ? object.map() : kNone;
}

Value with_member(const Value& object, std::string_view key, Value value) {
  Value::Map entries = entries_of(object);
  auto place = std::ranges::find(entries, key, &Value::Map::value_type::first);
  if (place == entries.end()) place = entries.emplace(place, key, Value());
  place->second = std::move(value);
  return Value(std::move(entries));
}

}  // namespace headrace::delta
