// Between the values of the public interface and those of the engine and the dialect.
#pragma once

#include <string_view>

#include "column/value.h"
#include "dialect/yaml.h"
#include "headrace/value.h"

namespace headrace::api {

using dialect::Yaml;

/// Raises for a date that does not exist, or digits that are no decimal.
headrace::Value to_engine(const Value& value);
Value from_engine(const headrace::Value& value);

/// Every part of it stands at `place`. Entries that are null are left out, as absent keys.
Yaml to_yaml_tree(const Value& value, const Span& place);

const Value* find(const Map& settings, std::string_view key);
/// Removes the key. Null if it was absent.
Value take(Map& settings, std::string_view key);
/// Adds the key, unless it has a value.
void put_default(Map& settings, std::string key, Value value);

/// A null setting stands for the default, and is left out of the YAML. A misspelt key would vanish
/// with it, so this gives such a key a value, and the dialect then refuses it by name.
void expose_unknown_keys(std::string_view type, Map& settings);
/// The `schema` that the dialect wants, also from a map of names to types or to a column's keys.
Value column_list(const Value& schema);

}  // namespace headrace::api
