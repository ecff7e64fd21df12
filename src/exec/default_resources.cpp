#include "exec/default_resources.h"

#include <algorithm>

#include "exec/memory_shares.h"
#include "plan/settings.h"

namespace headrace {

std::uint64_t default_memory_limit(std::optional<std::uint64_t> allowed) {
  // The other half is for what the container counts and the limit does not: pages that wait to be
  // written, a Python interpreter, and other processes.
  return allowed ? std::clamp(*allowed / 2, kLeastMemoryLimit, kDefaultMemoryLimit)
                 : kDefaultMemoryLimit;
}

}  // namespace headrace
