// The memory that a run takes if it is not told.
#pragma once

#include <cstdint>
#include <optional>

#include "storage/resources.h"

namespace headrace {

/// `kDefaultMemoryLimit`, or less for a process whose container allows it only `allowed` bytes.
std::uint64_t default_memory_limit(std::optional<std::uint64_t> allowed = cgroup_limits().memory);

}  // namespace headrace
