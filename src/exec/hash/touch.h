#pragma once

namespace headrace {

/// Brings a byte into the cache. A loop of these has many misses in flight, as nothing waits for
/// them. It is a real load, since a processor may drop prefetch hints that come in a burst.
inline void touch(const void* place) {
  static_cast<void>(*static_cast<const volatile char*>(place));
}

}  // namespace headrace
