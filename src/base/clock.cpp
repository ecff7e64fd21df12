#include "base/clock.h"

#include <chrono>

namespace headrace {

std::int64_t wall_clock_nanos() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::int64_t steady_clock_nanos() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace headrace
