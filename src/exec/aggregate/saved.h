// Values within a saved state. Each `load` moves `in` past what it read.
#pragma once

#include <type_traits>
#include <vector>

#include "column/codec.h"
#include "exec/raw_memory.h"

namespace headrace {

template <class T>
void save_value(const T& value, ByteWriter& out) {
  if constexpr (std::is_same_v<T, Value>) {
    encode_value(value, out);
  } else if constexpr (std::is_same_v<T, Text>) {
    encode_text(value, out);
  } else {
    out.append_raw(value);
  }
}

/// Text points into the saved bytes.
template <class T>
T load(const char*& in) {
  if constexpr (std::is_same_v<T, Value>) {
    return decode_value(in);
  } else if constexpr (std::is_same_v<T, Text>) {
    return decode_text(in);
  } else {
    return load_bytes<T>(std::exchange(in, in + sizeof(T)));
  }
}

template <class T>
void save_items(const std::vector<T>& items, ByteWriter& out) {
  encode_text({reinterpret_cast<const char*>(items.data()), items.size() * sizeof(T)}, out);
}

/// Appends to `items`.
template <class T>
void load_items(const char*& in, std::vector<T>& items) {
  for (std::size_t count = read_varint(in) / sizeof(T); count > 0; --count) {
    items.push_back(load<T>(in));
  }
}

/// A column of `bytes`, cut at `ends`.
inline Column saved_column(Buffer bytes, std::span<const std::size_t> ends,
                           Kind kind = Kind::String) {
  Column column = Column::allocate(kind, ends.size());
  Text* text = column.mutable_values<Text>().data();
  std::size_t start = 0;
  for (const std::size_t end : ends) {
    *text++ = {bytes.data() + start, end - start};
    start = end;
  }
  column.keep_alive(std::make_shared<const Buffer>(std::move(bytes)));
  return column;
}

}  // namespace headrace
