// Where the characters of UTF-8 start.
#pragma once

#include <cstddef>
#include <string_view>

namespace headrace {

constexpr bool continues_character(char byte) { return (byte & 0xC0) == 0x80; }

/// The number of code points.
std::size_t count_characters(std::string_view text);

}  // namespace headrace
