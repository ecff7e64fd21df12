// A table's columns, and how the log spells their types and the values of partitions.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "column/value.h"

namespace headrace::delta {

/// Where a column may hold no null.
struct NullRule {
  bool is_required = false;
  /// One for each member of its type, or none if no rule holds there.
  std::vector<NullRule> members = {};

  bool is_lax() const { return !is_required && members.empty(); }
};

struct TableColumn {
  std::string name;
  Type type;
  NullRule nulls = {};
  /// As in `StoredColumn`.
  std::string lacking = {};
};

struct TableSchema {
  /// As the log has it. It also holds what Headrace only keeps, such as comments.
  Value json;
  std::vector<TableColumn> columns = {};
  /// Each is the name of a column, as that spells it.
  std::vector<std::string> partition_columns = {};

  /// Names are unique in any letter case. Null if there is none.
  const TableColumn* find(std::string_view name) const;
  std::vector<std::string> names() const;
  bool operator==(const TableSchema& other) const;
};

/// Absent if it is malformed, or a partition column is none of its own.
std::optional<TableSchema> parse_schema(std::string_view text,
                                        std::span<const std::string> partition_columns);
/// The text of a schema that has these after the columns of `json`, which may be null.
std::string schema_text(const Value& json, std::span<const Member> added);
/// Whether a field at any depth has metadata whose key starts so.
bool has_field_metadata(const Value& json, std::string_view prefix);

/// The type in which a table holds the values of a `stored_form`. Absent if Delta has none.
std::optional<Type> table_type(Type stored);

/// Absent if the log's text, or its null, is no value of that type.
std::optional<Value> parse_partition_value(const Value& text, Type type);
Value partition_text(const Value& value);

}  // namespace headrace::delta
