#include "format/parquet/write/schema.h"

#include <algorithm>
#include <bit>

#include "column/decimal.h"

namespace headrace::parquet::writing {
namespace {

/// The name of the repeated group between a list or a map and its members. A struct has none.
std::string_view repeated_name(const Type& type) {
  if (type.is_struct) return {};
  return type.kind == Kind::Array ? "list" : "key_value";
}

Leaf leaf_of(const Type& type) {
  Leaf int32{type, Physical::Int32, 4};
  Leaf int64{type, Physical::Int64, 8};
  switch (type.kind) {
    case Kind::Bool: return {type, Physical::Boolean};
    case Kind::Null:
    case Kind::Date: return int32;
    case Kind::Int: return type.bits == 0 ? int64 : int32;
    case Kind::Float:
      if (type.bits == 0) return {type, Physical::Double, 8};
      return type.bits == 32 ? Leaf{type, Physical::Float, 4} : Leaf{type, Physical::Fixed, 2};
    case Kind::Decimal: {
      if (type.precision <= 9) return int32;
      if (type.precision <= 18 || type.is_unsigned) return int64;
      std::size_t width = 8;
      while ((decimal::power_of_ten(type.precision) >> (8 * width - 1)) > 0) ++width;
      return {type, Physical::Fixed, width};
    }
    case Kind::Time: return stored_unit(type) == TimeUnit::Millis ? int32 : int64;
    case Kind::DateTime:
    case Kind::Duration: return int64;
    case Kind::Uuid: return {type, Physical::Fixed, kUuidBytes};
    default: return {type, type.length > 0 ? Physical::Fixed : Physical::Bytes, type.length};
  }
}

void add_leaves(const Member& member, std::vector<std::string> path, std::vector<Leaf>& leaves) {
  path.push_back(member.name);
  if (!member.type.has_members()) {
    leaves.emplace_back(leaf_of(member.type)).path = std::move(path);
    return;
  }
  if (!member.type.is_struct) path.emplace_back(repeated_name(member.type));
  for (const Member& inner : member.type.members()) add_leaves(inner, path, leaves);
}

struct Annotations {
  Logical logical = Logical::None;
  Converted converted = Converted::None;
};

Annotations annotations_of(const Type& type) {
  const auto by_unit = [&](Converted millis, Converted micros) {
    if (stored_unit(type) == TimeUnit::Nanos) return Converted::None;
    return stored_unit(type) == TimeUnit::Millis ? millis : micros;
  };
  switch (type.kind) {
    case Kind::Null: return {Logical::Null};
    case Kind::Int: {
      if (type.bits == 0) return {};
      const auto least = static_cast<int>(type.is_unsigned ? Converted::Uint8 : Converted::Int8);
      return {Logical::Integer, static_cast<Converted>(least + std::countr_zero(type.bits / 8U))};
    }
    case Kind::Float: return {type.bits == 16 ? Logical::Float16 : Logical::None};
    case Kind::Decimal:
      if (type.is_unsigned) return {Logical::Integer, Converted::Uint64};
      return {Logical::Decimal, Converted::Decimal};
    case Kind::Date: return {Logical::Date, Converted::Date};
    case Kind::DateTime:
      return {Logical::Timestamp, by_unit(Converted::TimestampMillis, Converted::TimestampMicros)};
    case Kind::Time: return {Logical::Time, by_unit(Converted::TimeMillis, Converted::TimeMicros)};
    case Kind::Uuid: return {Logical::Uuid};
    case Kind::Binary:
    case Kind::String:
      if (type.annotation == Annotation::Json) return {Logical::Json, Converted::Json};
      if (type.annotation == Annotation::Enum) return {Logical::Enum, Converted::Enum};
      if (type.annotation == Annotation::Bson) return {Logical::Bson, Converted::Bson};
      if (type.kind == Kind::Binary) return {};
      return {Logical::String, Converted::Utf8};
    case Kind::Array: return {Logical::List, Converted::List};
    case Kind::Map:
      if (type.is_struct) return {};
      return {Logical::Map, Converted::Map};
    default: return {};
  }
}

void write_logical(Logical logical, const Type& type, ThriftStruct& out) {
  out.nested(static_cast<int>(logical), [&](ThriftStruct& details) {
    if (logical == Logical::Decimal) {
      details.i32(1, type.scale);
      details.i32(2, type.precision);
    } else if (logical == Logical::Integer) {
      details.byte(1, type.bits == 0 ? 64 : type.bits);
      details.flag(2, !type.is_unsigned);
    } else if (logical == Logical::Time || logical == Logical::Timestamp) {
      details.flag(1, type.zone != Zone::None);
      const int unit = static_cast<int>(stored_unit(type)) - static_cast<int>(TimeUnit::Seconds);
      details.nested(2, [unit](ThriftStruct& units) { units.marker(unit); });
    }
  });
}

std::size_t element_count(const Type& type) {
  std::size_t count = type.has_members() && !type.is_struct ? 2 : 1;
  for (const Member& member : type.members()) count += element_count(member.type);
  return count;
}

void write_elements(const Member& member, ThriftStruct& out) {
  const Type& type = member.type;
  out.element([&](ThriftStruct& element) {
    if (!type.has_members()) {
      const Leaf leaf = leaf_of(type);
      element.i32(1, leaf.physical);
      if (leaf.physical == Physical::Fixed) element.i32(2, leaf.width);
    }
    element.i32(3, is_optional(type) ? Repetition::Optional : Repetition::Required);
    element.binary(4, member.name);
    if (type.has_members()) element.i32(5, type.is_struct ? type.members().size() : 1);
    const auto [logical, converted] = annotations_of(type);
    if (converted != Converted::None) element.i32(6, converted);
    if (logical == Logical::Decimal) {
      element.i32(7, type.scale);
      element.i32(8, type.precision);
    }
    if (logical != Logical::None)
      element.nested(10, [&](ThriftStruct& kinds) { write_logical(logical, type, kinds); });
  });
  if (type.has_members() && !type.is_struct) {
    out.element([&](ThriftStruct& element) {
      element.i32(3, Repetition::Repeated);
      element.binary(4, repeated_name(type));
      element.i32(5, type.members().size());
    });
  }
  for (const Member& inner : type.members()) write_elements(inner, out);
}

}  // namespace

TimeUnit stored_unit(const Type& type) {
  if (type.unit == TimeUnit::Unknown) return TimeUnit::Micros;
  // Parquet has no seconds, but a duration is a plain int to it.
  return type.kind == Kind::Duration ? type.unit : std::max(type.unit, TimeUnit::Millis);
}

std::size_t depth_of(const Type& type) {
  std::size_t depth = 0;
  for (const Member& member : type.members()) depth = std::max(depth, 1 + depth_of(member.type));
  return depth;
}

std::vector<Leaf> leaves_of(std::span<const Member> columns) {
  std::vector<Leaf> leaves;
  for (const Member& column : columns) add_leaves(column, {}, leaves);
  return leaves;
}

void write_schema(std::span<const Member> columns, int id, ThriftStruct& out) {
  std::size_t count = 1;
  for (const Member& column : columns) count += element_count(column.type);
  out.list(id, Wire::Struct, count);
  out.element([&](ThriftStruct& root) {
    root.i32(3, Repetition::Required);
    root.binary(4, "schema");
    root.i32(5, columns.size());
  });
  for (const Member& column : columns) write_elements(column, out);
}

}  // namespace headrace::parquet::writing
