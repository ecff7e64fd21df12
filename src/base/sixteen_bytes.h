// Vectors in the compiler's own terms, so that they are SSE2 or NEON as the machine has it.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

namespace headrace {

using SixteenBytes = unsigned char __attribute__((vector_size(16)));

[[gnu::always_inline]] inline SixteenBytes load_sixteen(const char* from) {
  SixteenBytes bytes{};
  std::memcpy(&bytes, from, sizeof bytes);
  return bytes;
}

/// From a comparison of SixteenBytes: a bit for each byte for which it holds, the first lowest.
[[gnu::always_inline]] inline unsigned bits_of(auto comparison) {
#ifdef __SSE2__
  using Chars = char __attribute__((vector_size(16)));
  return static_cast<unsigned>(__builtin_ia32_pmovmskb128(std::bit_cast<Chars>(comparison)));
#else
  using TwoWords = std::uint64_t __attribute__((vector_size(16)));
  const auto halves = std::bit_cast<TwoWords>(comparison);
  // The product gathers the lowest bit of each byte in its top byte.
  const auto gathered = [](std::uint64_t half) {
    return static_cast<unsigned>(((half & 0x0101'0101'0101'0101) * 0x0102'0408'1020'4080) >> 56);
  };
  return gathered(halves[0]) | (gathered(halves[1]) << 8);
#endif
}

}  // namespace headrace
