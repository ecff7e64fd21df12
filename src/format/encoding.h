// Columns hold UTF-8, whatever the file held.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "format/byte_source.h"
#include "format/options.h"

namespace headrace {

inline constexpr std::string_view kEncodingHelp =
    "set `encoding: iso-8859-1` or `encoding: windows-1252` in the Source's `options`, if the file "
    "is in one of those";

bool is_utf8(std::string_view bytes);

/// Spells each byte that is not part of a UTF-8 character as `\xNN`.
std::string with_bad_bytes_escaped(std::string_view bytes);

struct DecodedText {
  /// UTF-8 without a byte order mark. What the file's encoding does not allow is passed on as bytes
  /// that UTF-8 does not allow, so that only its row fails.
  std::unique_ptr<ByteSource> bytes;
  Encoding encoding;
};

/// Without an `encoding`, the file is UTF-16 if it starts as only that can, and otherwise UTF-8.
DecodedText decoded(std::unique_ptr<ByteSource> bytes, std::optional<Encoding> encoding);

}  // namespace headrace
