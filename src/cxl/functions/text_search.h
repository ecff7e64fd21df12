// Looking for a piece of text in many short ones.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "base/sixteen_bytes.h"
#include "column/type.h"

namespace headrace::cxl {

/// As `text.find(part)`, for padded text. It tests sixteen places at once for the part's first,
/// middle and last byte, where `memchr` would stop at each common letter.
inline std::size_t find_part(Text text, std::string_view part) {
  constexpr std::size_t kLongestCompared = 64;
  if (part.size() > text.size()) return Text::npos;
  if (part.size() < 2) return text.find(part);
  if (part.size() == text.size())
    return text.back() == part.back() && text == part ? 0 : Text::npos;
  // Each place that passes costs a comparison, which for a long part could be quadratic.
  if (part.size() > kLongestCompared) {
    const void* const found = ::memmem(text.data(), text.size(), part.data(), part.size());
    return found != nullptr ? static_cast<const char*>(found) - text.data() : Text::npos;
  }
  const std::size_t places = text.size() - part.size() + 1;
  const SixteenBytes front = SixteenBytes{} + static_cast<unsigned char>(part.front());
  const SixteenBytes middle = SixteenBytes{} + static_cast<unsigned char>(part[part.size() / 2]);
  const SixteenBytes back = SixteenBytes{} + static_cast<unsigned char>(part.back());
  for (std::size_t first = 0; first < places; first += sizeof(SixteenBytes)) {
    const char* const start = text.data() + first;
    for (unsigned hits = bits_of((load_sixteen(start) == front) &
                                 (load_sixteen(start + (part.size() / 2)) == middle) &
                                 (load_sixteen(start + part.size() - 1) == back));
         hits != 0; hits &= hits - 1) {
      const std::size_t place = first + std::countr_zero(hits);
      if (place >= places) return Text::npos;
      if (std::memcmp(text.data() + place, part.data(), part.size()) == 0) return place;
    }
  }
  return Text::npos;
}

inline bool holds_part(Text text, std::string_view part) {
  return find_part(text, part) != Text::npos;
}

}  // namespace headrace::cxl
