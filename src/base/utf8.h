// Where the characters of UTF-8 start.
#pragma once

namespace headrace {

constexpr bool continues_character(char byte) { return (byte & 0xC0) == 0x80; }

}  // namespace headrace
