// Columns hold UTF-8, whatever the file held.
#pragma once

#include <string>
#include <string_view>

#include "format/byte_source.h"

namespace headrace {

bool is_utf8(std::string_view bytes);

/// Spells each byte that is not part of a UTF-8 character as `\xNN`.
std::string with_bad_bytes_escaped(std::string_view bytes);

/// ISO-8859-1 has one byte for each character, so its text can be converted in any parts.
std::string latin1_to_utf8(std::string_view bytes);
Chunk latin1_to_utf8(Chunk chunk);

}  // namespace headrace
