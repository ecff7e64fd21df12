// A workbook's text. It spells a character that XML cannot hold as in `_x000B_`.
#pragma once

#include <cstddef>
#include <string_view>

#include "base/buffer.h"

namespace headrace::xlsx {

/// The length by which Excel measures UTF-8 text.
std::size_t utf16_units(std::string_view text);

/// Turns the escapes in `out`, from that offset on, into their characters.
void unescape_from(std::size_t start, ByteWriter& out);
/// Appends text as the content of an element.
void append_text(std::string_view text, ByteWriter& out);

}  // namespace headrace::xlsx
