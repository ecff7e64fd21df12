// Looking for a piece of text in many short ones.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "column/type.h"

namespace headrace::cxl {

/// As `text.find(part)`, for padded text. It tests sixteen places at once for the part's first
/// and last byte, where `memchr` would stop at each common letter.
inline std::size_t find_part(Text text, std::string_view part) {
  using Bytes = char __attribute__((vector_size(16)));
  using Words = std::uint64_t __attribute__((vector_size(16)));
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
  for (std::size_t first = 0; first < places; first += sizeof(Bytes)) {
    Bytes starts{};
    Bytes ends{};
    std::memcpy(&starts, text.data() + first, sizeof starts);
    std::memcpy(&ends, text.data() + first + part.size() - 1, sizeof ends);
    const auto hits = std::bit_cast<Words>((starts == part.front()) & (ends == part.back()));
    if ((hits[0] | hits[1]) == 0) continue;
    for (std::size_t half = 0; half < 2; ++half) {
      for (std::uint64_t rest = hits[half] & 0x0101'0101'0101'0101; rest != 0; rest &= rest - 1) {
        const std::size_t place = first + (8 * half) + (std::countr_zero(rest) / 8);
        if (place >= places) return Text::npos;
        if (text.substr(place, part.size()) == part) return place;
      }
    }
  }
  return Text::npos;
}

inline bool holds_part(Text text, std::string_view part) {
  return find_part(text, part) != Text::npos;
}

}  // namespace headrace::cxl
