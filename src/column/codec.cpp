#include "column/codec.h"

#include <bit>
#include <cstring>

namespace headrace {
namespace {

constexpr std::size_t kAlignment = 8;

template <class T>
T read_raw(const char*& in) {
  T value;
  std::memcpy(&value, std::exchange(in, in + sizeof(T)), sizeof(T));
  return value;
}

std::size_t gap_to_alignment(std::size_t offset) { return -offset % kAlignment; }

void encode_texts(std::span<const Text> texts, ByteWriter& out) {
  constexpr std::size_t kShort = 32;
  std::size_t total = 0;
  char* next = out.reserve(texts.size() * kMaxVarintBytes);
  for (const Text text : texts) {
    next = write_varint(next, text.size());
    total += text.size();
  }
  out.commit(next);
  next = out.reserve(total);
  for (const Text text : texts) {
    if (text.size() <= kShort) {
      std::memcpy(next, text.data(), kShort);
    } else {
      std::memcpy(next, text.data(), text.size());
    }
    next += text.size();
  }
  out.commit(next);
}

/// The fewest bytes, of 1, 2, 4 and 8, that hold each value without a sign.
std::uint8_t int_width(std::span<const std::int64_t> values) {
  std::uint64_t bits = 0;
  for (const std::int64_t value : values) bits |= static_cast<std::uint64_t>(value);
  return std::bit_ceil(static_cast<std::uint8_t>((std::bit_width(bits) + 7) / 8));
}

/// Calls `use` with a value of the unsigned type of 1, 2 or 4 bytes.
void with_narrow_type(std::size_t width, auto use) {
  if (width == 1) return use(std::uint8_t{});
  return width == 2 ? use(std::uint16_t{}) : use(std::uint32_t{});
}

/// `start` is where the batch begins in `out`.
void encode_scalars(const Column& column, std::size_t start, ByteWriter& out) {
  const std::size_t whole = value_width(column.kind());
  const std::size_t width =
      column.kind() == Kind::Int ? int_width(column.values<std::int64_t>()) : whole;
  out.append(static_cast<char>(width));
  for (std::size_t gap = gap_to_alignment(out.size() - start); gap > 0; --gap) out.append('\0');
  if (width == whole) return out.append({column.values<char>().data(), column.size() * width});
  with_narrow_type(width, [&]<class Narrow>(Narrow /*type*/) {
    char* next = out.reserve(column.size() * width);
    for (const std::int64_t value : column.values<std::int64_t>()) {
      const auto narrow = static_cast<Narrow>(value);
      std::memcpy(std::exchange(next, next + sizeof narrow), &narrow, sizeof narrow);
    }
    out.commit(next);
  });
}

Column decode_scalars(const std::shared_ptr<const Buffer>& bytes, Kind kind, std::size_t size,
                      const char*& in) {
  const std::size_t width = read_raw<std::uint8_t>(in);
  in += gap_to_alignment(static_cast<std::size_t>(in - bytes->data()));
  const char* const stored = std::exchange(in, in + (size * width));
  if (width == value_width(kind)) return Column::borrow(kind, stored, size, bytes);
  Column column = Column::allocate(kind, size);
  with_narrow_type(width, [&]<class Narrow>(Narrow /*type*/) {
    const char* next = stored;
    for (std::int64_t& value : column.mutable_values<std::int64_t>())
      value = read_raw<Narrow>(next);
  });
  return column;
}

void encode_column(const Column& column, std::size_t start, ByteWriter& out) {
  out.append(static_cast<char>(column.kind()));
  out.append(static_cast<char>(column.null_mask() != nullptr));
  if (column.kind() == Kind::String) {
    encode_texts(column.values<Text>(), out);
  } else if (is_boxed(column.kind())) {
    for (const Value& value : column.values<Value>()) encode_value(value, out);
  } else {
    encode_scalars(column, start, out);
  }
  if (column.null_mask() != nullptr) {
    out.append({reinterpret_cast<const char*>(column.null_mask()), column.size()});
  }
}

Column decode_column(const std::shared_ptr<const Buffer>& bytes, std::size_t size,
                     const char*& in) {
  const auto kind = static_cast<Kind>(*in++);
  const bool has_nulls = *in++ != 0;
  Column column;
  if (kind == Kind::String) {
    column = Column::allocate(kind, size);
    column.keep_alive(bytes);
    const std::span<Text> texts = column.mutable_values<Text>();
    for (Text& text : texts) text = {bytes->data(), read_varint(in)};
    for (Text& text : texts) text = {std::exchange(in, in + text.size()), text.size()};
  } else if (is_boxed(kind)) {
    column = Column::allocate(kind, size);
    for (Value& value : column.mutable_values<Value>()) value = decode_value(in);
  } else {
    column = decode_scalars(bytes, kind, size, in);
  }
  if (has_nulls) std::memcpy(column.mutable_null_mask(), std::exchange(in, in + size), size);
  return column;
}

}  // namespace

void encode_value(const Value& value, ByteWriter& out) {
  // No value is of kind `Any`, so that byte can mark a spelling.
  if (const std::string* spelling = value.spelling()) {
    out.append(static_cast<char>(Kind::Any));
    encode_text(*spelling, out);
  }
  out.append(static_cast<char>(value.kind()));
  if (value.is_null()) return;
  visit_kind(value.kind(), [&]<class T>(std::type_identity<T>) {
    if constexpr (std::is_same_v<T, Text>) {
      encode_text(value.as<std::string>(), out);
    } else if constexpr (!std::is_same_v<T, Value>) {
      out.append_raw(value.as<T>());
    } else if (value.kind() == Kind::Array) {
      out.commit(write_varint(out.reserve(kMaxVarintBytes), value.array().size()));
      for (const Value& item : value.array()) encode_value(item, out);
    } else {
      out.commit(write_varint(out.reserve(kMaxVarintBytes), value.map().size()));
      for (const auto& [key, item] : value.map()) {
        encode_text(key, out);
        encode_value(item, out);
      }
    }
  });
}

Value decode_value(const char*& in) {
  const auto kind = static_cast<Kind>(*in++);
  if (kind == Kind::Null) return {};
  if (kind == Kind::Any) {
    const std::string_view spelling = decode_text(in);
    if (static_cast<Kind>(*in++) == Kind::Float) return {read_raw<double>(in), spelling};
    return {read_raw<Decimal>(in), spelling};
  }
  return visit_kind(kind, [&]<class T>(std::type_identity<T>) {
    if constexpr (std::is_same_v<T, Text>) {
      return Value(decode_text(in));
    } else if constexpr (!std::is_same_v<T, Value>) {
      return Value(read_raw<T>(in));
    } else if (kind == Kind::Array) {
      Value::Array items(read_varint(in));
      for (Value& item : items) item = decode_value(in);
      return Value(std::move(items));
    } else {
      Value::Map entries(read_varint(in));
      for (auto& [key, item] : entries) {
        key = decode_text(in);
        item = decode_value(in);
      }
      return Value(std::move(entries));
    }
  });
}

void encode_batch(const Batch& batch, ByteWriter& out) {
  const std::size_t start = out.size();
  const ColumnSet ids = batch.ids();
  out.append_raw(static_cast<std::uint32_t>(batch.size()));
  out.append_raw(static_cast<std::uint32_t>(ids.size()));
  for (const ColumnId id : ids) {
    out.append_raw(id);
    encode_column(batch[id], start, out);
  }
}

Batch decode_batch(Buffer bytes) {
  const auto shared = std::make_shared<const Buffer>(std::move(bytes));
  const char* in = shared->data();
  Batch batch(read_raw<std::uint32_t>(in));
  for (auto columns = read_raw<std::uint32_t>(in); columns > 0; --columns) {
    const auto id = read_raw<ColumnId>(in);
    batch.set(id, decode_column(shared, batch.size(), in));
  }
  return batch;
}

}  // namespace headrace
