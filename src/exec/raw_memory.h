// Reading and writing memory that has no type or alignment.
#pragma once

#include <cstddef>
#include <cstring>

namespace headrace {

template <class T>
T load_bytes(const char* in) {
  T value;
  std::memcpy(static_cast<void*>(&value), in, sizeof value);
  return value;
}

template <class T>
char* store_bytes(char* out, const T& value) {
  std::memcpy(out, static_cast<const void*>(&value), sizeof value);
  return out + sizeof value;
}

/// Brings a byte into the cache. A loop of these has many misses in flight, as nothing waits for
/// them. It is a real load, since a processor may drop prefetch hints that come in a burst.
inline void touch(const void* place) {
  static_cast<void>(*static_cast<const volatile char*>(place));
}

/// Brings all of a range into the cache. In sequence that is several times as fast as at random.
inline void sweep(const char* first, std::size_t bytes) {
  constexpr std::size_t kLine = 64;
  for (std::size_t at = 0; at < bytes; at += kLine) touch(first + at);
}

}  // namespace headrace
