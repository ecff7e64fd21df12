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
  /// `a` has at most `kMaxBytes`. Reads into the padding of both.
  static bool differ(Text a, Text b);

 private:
  /// The first `size` bytes.
  static TextWords mask_of(std::size_t size);
  static TextWords load(Text text) {
    TextWords words{};
    std::memcpy(&words, text.data(), sizeof(words));
    return words;
  }
};

inline TextWords TextWords::mask_of(std::size_t size) {
  static constexpr auto kMasks = [] {
    std::array<TextWords, kMaxBytes + 1> masks{};
    for (std::size_t bytes = 0; bytes <= kMaxBytes; ++bytes) {
      const UInt128 mask = (UInt128{1} << (8 * bytes)) - 1;
      masks[bytes] = {static_cast<std::uint64_t>(mask), static_cast<std::uint64_t>(mask >> 64)};
    }
    return masks;
  }();
  return kMasks[size];
}

inline bool TextWords::differ(Text a, Text b) {
  const TextWords x = load(a);
  const TextWords y = load(b);
  const TextWords mask = mask_of(a.size());
  return (((x.low ^ y.low) & mask.low) | ((x.high ^ y.high) & mask.high) | (a.size() ^ b.size())) !=
         0;
}

inline TextWords TextWords::of(Text text) {
  const TextWords words = load(text);
  const TextWords mask = mask_of(text.size());
  return {words.low & mask.low,
          (words.high & mask.high) | (std::uint64_t{text.size()} << kLengthShift)};
}

}  // namespace headrace
