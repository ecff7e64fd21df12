#include "column/codec.h"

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

/// `start` is where the batch begins in `out`.
void encode_column(const Column& column, std::size_t start, ByteWriter& out) {
  out.append(static_cast<char>(column.kind()));
  out.append(static_cast<char>(column.null_mask() != nullptr));
  if (column.kind() == Kind::String) {
    encode_texts(column.values<Text>(), out);
  } else if (is_boxed(column.kind())) {
    for (const Value& value : column.values<Value>()) encode_value(value, out);
  } else {
    for (std::size_t gap = gap_to_alignment(out.size() - start); gap > 0; --gap) out.append('\0');
    out.append({column.values<char>().data(), column.size() * value_width(column.kind())});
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
    in += gap_to_alignment(static_cast<std::size_t>(in - bytes->data()));
    column = Column::borrow(kind, in, size, bytes);
    in += size * value_width(kind);
  }
  if (has_nulls) std::memcpy(column.mutable_null_mask(), std::exchange(in, in + size), size);
  return column;
}

}  // namespace

void encode_value(const Value& value, ByteWriter& out) {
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
