#pragma once

#include <cstdint>

namespace headrace {

/// Since 1970, in UTC.
std::int64_t wall_clock_nanos();
/// From an arbitrary start. Never runs backwards.
std::int64_t steady_clock_nanos();

class Stopwatch {
 public:
  double seconds() const { return static_cast<double>(steady_clock_nanos() - start_) / 1e9; }

 private:
  std::int64_t start_ = steady_clock_nanos();
};

}  // namespace headrace
