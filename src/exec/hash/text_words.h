// Short text as two words, so that it is hashed and compared without a loop or a call.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "column/type.h"

namespace headrace {

static_assert(std::endian::native == std::endian::little);

/// The text, then zeros, and its length in the last byte.
struct TextWords {
  static constexpr std::size_t kMaxBytes = 15;
  static constexpr int kLengthShift = 56;

  std::uint64_t low;
  std::uint64_t high;

  /// `text` has at most `kMaxBytes`. Reads into its padding.
  static TextWords of(Text text);

  friend bool operator==(TextWords a, TextWords b) {
    return ((a.low ^ b.low) | (a.high ^ b.high)) == 0;
  }
};

inline TextWords TextWords::of(Text text) {
  static constexpr auto kMasks = [] {
    std::array<TextWords, kMaxBytes + 1> masks{};
    for (std::size_t size = 0; size <= kMaxBytes; ++size) {
      const UInt128 mask = (UInt128{1} << (8 * size)) - 1;
      masks[size] = {static_cast<std::uint64_t>(mask), static_cast<std::uint64_t>(mask >> 64)};
    }
    return masks;
  }();
  TextWords words{};
  std::memcpy(&words, text.data(), sizeof(words));
  const TextWords mask = kMasks[text.size()];
  return {words.low & mask.low,
          (words.high & mask.high) | (std::uint64_t{text.size()} << kLengthShift)};
}

}  // namespace headrace
