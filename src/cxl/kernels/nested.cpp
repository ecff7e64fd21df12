#include "cxl/kernels/operators.h"

#include <algorithm>
#include <utility>

#include "base/strings.h"
#include "cxl/limits.h"

namespace headrace::cxl {
namespace {

/// Adds the size of `value` to `bytes`, and stops as soon as a limit is passed.
bool fits(const Value& value, std::size_t depth, std::size_t& bytes) {
  bytes += sizeof(Value) + (value.kind() == Kind::String ? value.as<std::string>().size() : 0);
  if (bytes > kMaxBuiltBytes) return false;
  if (!is_boxed(value.kind())) return true;
  if (depth == kMaxBuiltDepth) return false;
  if (value.kind() == Kind::Array) {
    return std::ranges::all_of(value.array(),
                               [&](const Value& item) { return fits(item, depth + 1, bytes); });
  }
  return std::ranges::all_of(value.map(), [&](const auto& entry) {
    bytes += entry.first.size();
    return fits(entry.second, depth + 1, bytes);
  });
}

template <class Build>
Column build_each(Kind kind, std::span<const Operand> parts, std::size_t size,
                  RowFailures& failures, Build build) {
  const bool nests =
      std::ranges::any_of(parts, [](const Operand& part) { return is_boxed(part.kind()); });
  Column result = Column::allocate(kind, size);
  for (Row row = 0; row < size; ++row) {
    if (nests) {
      set_built(result, row, build(row), failures);
    } else {
      result.set(row, build(row));
    }
  }
  return result;
}

const Value* element(const Value& container, const Value& key) {
  if (container.kind() == Kind::Map && key.kind() == Kind::String) {
    return container.find(key.as<std::string>());
  }
  if (container.kind() != Kind::Array || key.kind() != Kind::Int) return nullptr;
  const auto place = static_cast<std::uint64_t>(key.as<std::int64_t>());
  return place < container.array().size() ? &container.array()[place] : nullptr;
}

}  // namespace

void set_built(Column& column, Row row, const Value& value, RowFailures& failures) {
  std::size_t bytes = 0;
  if (fits(value, 0, bytes)) return column.set(row, value);
  column.set_null(row);
  failures.add({.row = row,
                .message = bytes > kMaxBuiltBytes
                               ? formatted("the value is larger than {}", byte_size(kMaxBuiltBytes))
                               : formatted("the value nests more than {} levels", kMaxBuiltDepth)});
}

Column build_arrays(std::span<const Operand> items, std::size_t size, RowFailures& failures) {
  return build_each(Kind::Array, items, size, failures, [&](Row row) {
    Value::Array array;
    array.reserve(items.size());
    for (const Operand& item : items) array.push_back(item.value(row));
    return Value(std::move(array));
  });
}

Column build_maps(std::span<const Operand> entries, std::size_t size, RowFailures& failures) {
  return build_each(Kind::Map, entries, size, failures, [&](Row row) {
    Value::Map map;
    map.reserve(entries.size() / 2);
    for (std::size_t i = 0; i < entries.size(); i += 2) {
      if (auto fault = add_entry(map, entries[i].value(row), entries[i + 1].value(row))) {
        failures.add({.row = row, .message = std::move(*fault)});
      }
    }
    return Value(std::move(map));
  });
}

std::optional<std::string> add_entry(Value::Map& map, const Value& key, Value value) {
  if (key.is_null()) return "the key of a map cannot be null";
  std::string_view name = key.as<std::string>();
  if (name.starts_with('\\')) {
    if (name.size() == 1 || !std::string_view("@#\\").contains(name[1])) {
      return formatted(
          "the key `{}` starts with a backslash, which must be followed by `@`, `#` "
          "or another",
          printable(name));
    }
    name.remove_prefix(1);
  }
  if (std::ranges::contains(map, name, &Value::Map::value_type::first)) {
    return formatted("the map has the key `{}` twice", printable(name));
  }
  map.emplace_back(name, std::move(value));
  return std::nullopt;
}

Column index(const Operand& containers, const Operand& keys, std::size_t size) {
  Column result = Column::allocate(Kind::Any, size);
  Value key;
  for (Row row = 0; row < size; ++row) {
    if (row == 0 || !keys.is_constant) key = keys.value(row);
    const Value* found = containers.is_null(row) ? nullptr : element(containers.boxed(row), key);
    if (found != nullptr) {
      result.set(row, *found);
    } else {
      result.set_null(row);
    }
  }
  return result;
}

const Value::Array* array_at(const Column& column, std::size_t row) {
  if (!is_boxed(column.kind()) || column.is_null(row)) return nullptr;
  const Value& value = column.values<Value>()[row];
  return value.kind() == Kind::Array ? &value.array() : nullptr;
}

}  // namespace headrace::cxl
