// The columns that a Source did not declare differ by file and by row. Each row packs its own,
// names included, into one hidden String, which every step then carries, sorts and spills like any
// text.
#pragma once

#include <string_view>

#include "column/codec.h"

namespace headrace {

/// Takes the place of a kind's byte, before the path of a column that came from nested JSON
/// objects.
inline constexpr char kExtraPath = 0x40;

inline void append_extra(std::string_view name, std::string_view text, ByteWriter& out) {
  encode_text(name, out);
  out.append(static_cast<char>(Kind::String));
  encode_text(text, out);
}

/// Starts a column whose value the caller then encodes. `path` is as in `format/json/paths.h`, and
/// empty unless the name came from nesting.
inline void start_extra(std::string_view name, std::string_view path, ByteWriter& out) {
  encode_text(name, out);
  if (path.empty()) return;
  out.append(kExtraPath);
  encode_text(path, out);
}

/// As `for_each_extra`, with each column's path after its name, and with the empty objects too.
template <class OnText, class OnValue>
void for_each_extra_with_path(Text packed, OnText&& on_text, OnValue&& on_value) {
  const char* const end = packed.data() + packed.size();
  for (const char* in = packed.data(); in != end;) {
    const std::string_view name = decode_text(in);
    const std::string_view path = *in == kExtraPath ? decode_text(++in) : std::string_view();
    if (*in == static_cast<char>(Kind::String)) {
      on_text(name, path, decode_text(++in));
    } else {
      on_value(name, path, decode_value(in));
    }
  }
}

/// Calls `on_text(name, Text)` for each string of one row and `on_value(name, Value)` for each
/// other value, in input order.
template <class OnText, class OnValue>
void for_each_extra(Text packed, OnText&& on_text, OnValue&& on_value) {
  for_each_extra_with_path(
      packed,
      [&](std::string_view name, std::string_view /*path*/, Text text) { on_text(name, text); },
      [&](std::string_view name, std::string_view /*path*/, Value&& value) {
        // Objects are flattened, so a map is an empty one. It is no column, and only JSON keeps it.
        if (value.kind() != Kind::Map) on_value(name, std::move(value));
      });
}

}  // namespace headrace
