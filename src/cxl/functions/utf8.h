// Counting and stepping through the code points of valid UTF-8.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>

#include "base/utf8.h"
#include "column/type.h"

namespace headrace::cxl::utf8 {

inline bool is_ascii(Text text) {
  constexpr std::uint64_t kHighBits = 0x8080'8080'8080'8080;
  std::uint64_t word = 0;
  for (; text.size() >= sizeof word; text.remove_prefix(sizeof word)) {
    std::memcpy(&word, text.data(), sizeof word);
    if ((word & kHighBits) != 0) return false;
  }
  std::memcpy(&word, text.data(), sizeof word);  // Text is padded.
  return (word & kHighBits & ((std::uint64_t{1} << (8 * text.size())) - 1)) == 0;
}

inline std::int64_t length(Text text) {
  constexpr std::size_t kShort = 32;
  const bool is_short_ascii = text.size() <= kShort && is_ascii(text);
  return static_cast<std::int64_t>(is_short_ascii ? text.size() : count_characters(text));
}

/// Each takes text that is not empty.
inline Text first(Text text) {
  std::size_t end = 1;
  while (end < text.size() && continues_character(text[end])) ++end;
  return text.substr(0, end);
}
inline Text last(Text text) {
  std::size_t begin = text.size() - 1;
  while (begin > 0 && continues_character(text[begin])) --begin;
  return text.substr(begin);
}

/// The number of one encoded code point.
inline std::int32_t decode(Text character) {
  const auto lead = static_cast<std::uint8_t>(character[0]);
  if (character.size() == 1) return lead;
  character = character.substr(0, 4);
  std::int32_t code = lead & (0x7F >> character.size());
  for (const char byte : character.substr(1)) code = (code << 6) | (byte & 0x3F);
  return code;
}

inline void append(std::string& out, std::int32_t code) {
  constexpr std::int32_t kLeads[] = {0, 0xC0, 0xE0, 0xF0};
  int more = int{code >= 0x80} + int{code >= 0x800} + int{code >= 0x1'0000};
  out += static_cast<char>(kLeads[more] | (code >> (6 * more)));
  while (more-- > 0) out += static_cast<char>(0x80 | ((code >> (6 * more)) & 0x3F));
}

/// The first `count` code points, or all that there are.
inline Text prefix(Text text, std::int64_t count) {
  const Text guess = text.substr(0, static_cast<std::size_t>(std::max<std::int64_t>(count, 0)));
  if (is_ascii(guess)) return guess;
  std::size_t end = 0;
  for (; count > 0 && end < text.size(); --count) end += first(text.substr(end)).size();
  return text.substr(0, end);
}

}  // namespace headrace::cxl::utf8
