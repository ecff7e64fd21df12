#include "api/values.h"

#include <algorithm>
#include <cstring>

#include "api/files.h"
#include "base/diagnostic.h"
#include "column/calendar.h"
#include "column/parse.h"
#include "column/print.h"
#include "column/zone.h"
#include "dialect/document.h"
#include "storage/file_system.h"

namespace headrace::api {
namespace {

using Entry = Map::value_type;

template <class T>
headrace::Value convert(const T& scalar) {
  return headrace::Value(scalar);
}

headrace::Value convert(std::nullptr_t /*null*/) { return {}; }

headrace::Value convert(const Decimal& number) {
  if (const auto exact = parse_decimal(number.digits)) return headrace::Value(*exact);
  Diagnostic::error("E451", formatted("`{}` is not a decimal of at most {} digits",
                                      printable(number.digits), headrace::Decimal::kMaxDigits))
      .raise();
}

headrace::Date days_of(const Date& date) {
  const CivilDate civil{date.year, date.month, date.day};
  if (is_valid(civil)) return to_date(civil);
  Diagnostic::error("E451", formatted("there is no date {}-{}-{}", date.year, date.month, date.day))
      .raise();
}

headrace::Value convert(const Date& date) { return headrace::Value(days_of(date)); }

int seconds_of(const Time& time) {
  if (std::min({time.hour, time.minute, time.second, time.nanosecond}) < 0 || time.hour > 23 ||
      time.minute > 59 || time.second > 59 || time.nanosecond >= kNanosPerSecond) {
    Diagnostic::error("E451", formatted("there is no time {}:{}:{} and {} nanoseconds", time.hour,
                                        time.minute, time.second, time.nanosecond))
        .raise();
  }
  return (((time.hour * 60) + time.minute) * 60) + time.second;
}

headrace::Value convert(const DateTime& time) {
  const int second = seconds_of({time.hour, time.minute, time.second, time.nanosecond});
  const std::optional<Zone> zone = time.zone.empty() ? Zone::None : zone_named(time.zone);
  if (!zone) {
    Diagnostic::error("E451", formatted("there is no time zone `{}`", printable(time.zone)))
        .raise();
  }
  return headrace::Value(
      headrace::DateTime{midnight(days_of(time.date)).seconds + second, time.nanosecond, *zone});
}

headrace::Value convert(const Time& time) {
  return {Kind::Time, (seconds_of(time) * kNanosPerSecond) + time.nanosecond};
}

headrace::Value convert(const Duration& span) { return {Kind::Duration, span.nanoseconds}; }

headrace::Value convert(const Uuid& uuid) {
  return {Kind::Uuid, std::string(uuid.bytes.begin(), uuid.bytes.end())};
}

headrace::Value convert(const Binary& binary) { return {Kind::Binary, binary.bytes}; }

headrace::Value convert(const List& items) {
  headrace::Value::Array array;
  for (const Value& item : items) array.push_back(to_engine(item));
  return headrace::Value(std::move(array));
}

headrace::Value convert(const Map& entries) {
  headrace::Value::Map map;
  for (const auto& [key, item] : entries) map.emplace_back(key, to_engine(item));
  return headrace::Value(std::move(map));
}

Date civil_date(headrace::Date date) {
  const CivilDate civil = to_civil(date);
  return {civil.year, civil.month, civil.day};
}

}  // namespace

headrace::Value to_engine(const Value& value) {
  return std::visit([](const auto& held) { return convert(held); }, value.data());
}

Value from_engine(const headrace::Value& value) {
  switch (value.kind()) {
    case Kind::Bool: return value.as<bool>();
    case Kind::Int: return value.as<std::int64_t>();
    case Kind::Float: return value.as<double>();
    case Kind::Decimal: return Decimal{to_text(value)};
    case Kind::Date: return civil_date(value.as<headrace::Date>());
    case Kind::DateTime: {
      const auto time = value.as<headrace::DateTime>();
      const int second = second_of_day(time);
      return DateTime{civil_date(date_of(time)),
                      second / 3600,
                      second / 60 % 60,
                      second % 60,
                      time.nanos,
                      std::string(zone_name(time.zone))};
    }
    case Kind::Time: {
      const auto second = static_cast<int>(value.as<std::int64_t>() / kNanosPerSecond);
      return Time{second / 3600, second / 60 % 60, second % 60,
                  static_cast<int>(value.as<std::int64_t>() % kNanosPerSecond)};
    }
    case Kind::Duration: return Duration{value.as<std::int64_t>()};
    case Kind::Uuid: {
      Uuid uuid;
      std::memcpy(uuid.bytes.data(), value.as<std::string>().data(), kUuidBytes);
      return uuid;
    }
    case Kind::Binary: return Binary{value.as<std::string>()};
    case Kind::String: return value.as<std::string>();
    case Kind::Array: {
      List items;
      for (const headrace::Value& item : value.array()) items.push_back(from_engine(item));
      return items;
    }
    case Kind::Map: {
      Map entries;
      for (const auto& [key, item] : value.map()) entries.emplace_back(key, from_engine(item));
      return entries;
    }
    default: return {};
  }
}

Yaml to_yaml_tree(const Value& value, const Span& place) {
  Yaml tree{.span = place};
  if (const List* items = value.get<List>()) {
    tree.form = Yaml::Form::List;
    for (const Value& item : *items) tree.items.push_back(to_yaml_tree(item, place));
  } else if (const Map* entries = value.get<Map>()) {
    tree.form = Yaml::Form::Map;
    for (const auto& [key, item] : *entries) {
      if (item.is_null()) continue;
      if (tree.find(key) != nullptr) {
        Diagnostic::error("E451", formatted("`{}` is given twice", printable(key))).raise();
      }
      tree.entries.push_back({{key, place}, to_yaml_tree(item, place)});
    }
  } else if (value.get<Binary>() != nullptr) {
    Diagnostic::error("E451", "a setting cannot be bytes")
        .help("give a string, which for a `binary` column is in hex")
        .raise();
  } else if (!value.is_null()) {
    tree.form = Yaml::Form::Scalar;
    tree.quoted = value.get<std::string>() != nullptr;
    tree.text = to_text(to_engine(value));
  }
  return tree;
}

const Value* find(const Map& settings, std::string_view key) {
  const auto found = std::ranges::find(settings, key, &Entry::first);
  return found == settings.end() || found->second.is_null() ? nullptr : &found->second;
}

Value take(Map& settings, std::string_view key) {
  const auto found = std::ranges::find(settings, key, &Entry::first);
  if (found == settings.end()) return {};
  Value value = std::move(found->second);
  settings.erase(found);
  return value;
}

void put_default(Map& settings, std::string key, Value value) {
  if (find(settings, key) == nullptr) settings.emplace_back(std::move(key), std::move(value));
}

void expose_unknown_keys(std::string_view type, Map& settings) {
  for (auto& [key, value] : settings) {
    if (value.is_null() && !dialect::is_setting(type, key)) value = "";
  }
}

Value column_list(const Value& schema) {
  if (const std::string* file = schema.get<std::string>()) {
    return path_in(working_directory(), *file);
  }
  const Map* const types = schema.get<Map>();
  if (types == nullptr) return schema;
  List columns;
  for (const auto& [name, type] : *types) {
    Map column = {{"name", name}};
    const Map* const keys = type.get<Map>();
    if (keys != nullptr && find(*keys, "nullable") == nullptr) {
      column.insert(column.end(), keys->begin(), keys->end());
    } else {
      column.emplace_back("type", type);
    }
    columns.emplace_back(std::move(column));
  }
  return columns;
}

}  // namespace headrace::api
