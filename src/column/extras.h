// The columns that a Source did not declare differ by file and by row. Each row packs its own,
// names included, into one hidden String, which every step then carries, sorts and spills like any
// text.
#pragma once

#include <string_view>

#include "column/codec.h"

namespace headrace {

inline void append_extra(std::string_view name, std::string_view text, ByteWriter& out) {
  encode_text(name, out);
  out.append(static_cast<char>(Kind::String));
  encode_text(text, out);
}

inline void append_extra(std::string_view name, const Value& value, ByteWriter& out) {
  encode_text(name, out);
  encode_value(value, out);
}

/// Calls `on_text(name, Text)` for each string of one row and `on_value(name, Value)` for each
/// other value, in input order.
template <class OnText, class OnValue>
void for_each_extra(Text packed, OnText&& on_text, OnValue&& on_value) {
  const char* const end = packed.data() + packed.size();
  for (const char* in = packed.data(); in != end;) {
    const std::string_view name = decode_text(in);
    if (*in == static_cast<char>(Kind::String)) {
      on_text(name, decode_text(++in));
    } else {
      on_value(name, decode_value(in));
    }
  }
}

}  // namespace headrace
