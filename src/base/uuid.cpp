#include "base/uuid.h"

#include <unistd.h>

#include <cerrno>

#include "base/clock.h"
#include "base/diagnostic.h"

namespace headrace {

std::array<std::uint64_t, 2> random_words() {
  std::array<std::uint64_t, 2> random{};
  if (::getentropy(random.data(), sizeof(random)) != 0) raise_io_error("read", "randomness", errno);
  return random;
}

UuidSeries::UuidSeries() : UuidSeries(wall_clock_nanos() / 1'000'000, random_words()) {}

// The low word has the variant's two bits, then a clear one for the count to carry into.
UuidSeries::UuidSeries(std::uint64_t millis, std::array<std::uint64_t, 2> random)
    : high_((millis << 16) | 0x7000U | (random[0] & 0xFFFU)),
      low_((std::uint64_t{1} << 63) | (random[1] >> 3)) {}

char* UuidSeries::print(char* out, std::uint64_t index) const {
  for (int digit = 0; digit < 32; ++digit) {
    if (digit == 8 || digit == 12 || digit == 16 || digit == 20) *out++ = '-';
    const std::uint64_t word = digit < 16 ? high_ : low_ + index;
    *out++ = "0123456789abcdef"[(word >> (60 - (4 * (digit % 16)))) & 0xFU];
  }
  return out;
}

std::string UuidSeries::first() const {
  std::string id(kLength, ' ');
  print(id.data(), 0);
  return id;
}

}  // namespace headrace
