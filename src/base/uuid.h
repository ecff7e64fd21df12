#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace headrace {

/// From the system's randomness, which is fit for secrets.
std::array<std::uint64_t, 2> random_words();

/// Version 7 UUIDs that share one time and random part, and count up from there.
class UuidSeries {
 public:
  static constexpr std::size_t kLength = 36;

  /// From the clock and the system's randomness.
  UuidSeries();
  /// The same arguments give the same ids.
  UuidSeries(std::uint64_t millis, std::array<std::uint64_t, 2> random);
  /// Writes the id with this index, and returns its end.
  char* print(char* out, std::uint64_t index) const;
  std::string first() const;

 private:
  std::uint64_t high_;
  std::uint64_t low_;
};

}  // namespace headrace
