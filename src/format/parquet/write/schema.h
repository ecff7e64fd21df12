// How Parquet stores each type.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "column/type.h"
#include "format/parquet/write/thrift.h"

namespace headrace::parquet::writing {

/// A scalar at any depth, which has a column chunk in each row group.
struct Leaf {
  Type type;
  Physical physical;
  /// The size of a plain value. It is 0 for a boolean, and for bytes of any length.
  std::size_t width = 0;
  std::vector<std::string> path = {};

  /// Whether its values are encoded from `Text`, and not from words of 64 bits.
  bool is_text() const {
    return physical == Physical::Bytes || (physical == Physical::Fixed && type.kind != Kind::Float);
  }
  bool is_integer() const { return physical == Physical::Int32 || physical == Physical::Int64; }
};

/// The unit in which a time, a date_time or a duration is stored.
TimeUnit stored_unit(const Type& type);
/// Whether its nulls have a definition level.
inline bool is_optional(const Type& type) { return type.nullable || type.kind == Kind::Null; }

/// A level is held in a byte, and a list takes two.
inline constexpr std::size_t kMaxDepth = 127;
/// It is 0 for a scalar.
std::size_t depth_of(const Type& type);
/// Depth first.
std::vector<Leaf> leaves_of(std::span<const Member> columns);

/// Writes the list of `SchemaElement`s as the field `id`.
void write_schema(std::span<const Member> columns, int id, ThriftStruct& out);

}  // namespace headrace::parquet::writing
