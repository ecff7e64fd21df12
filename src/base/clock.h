#pragma once

#include <chrono>
#include <cstdint>

namespace headrace {

/// Since 1970, in UTC.
inline std::int64_t wall_clock_nanos() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

/// From an arbitrary start. Never runs backwards.
inline std::int64_t steady_clock_nanos() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

class Stopwatch {
 public:
  double seconds() const { return static_cast<double>(steady_clock_nanos() - start_) / 1e9; }

 private:
  std::int64_t start_ = steady_clock_nanos();
};

}  // namespace headrace
