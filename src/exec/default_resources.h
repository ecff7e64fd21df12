// The memory and the disk that a run takes if it is not told.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "storage/resources.h"

namespace headrace {

/// `kDefaultMemoryLimit`, or less for a process whose container allows it only `allowed` bytes.
std::uint64_t default_memory_limit(std::optional<std::uint64_t> allowed = cgroup_limits().memory);

/// The first of `$TMPDIR`, `/tmp` and `/var/tmp` that `first_on_disk` chooses.
std::string default_spill_dir();

/// The first folder, unless its files would be held in memory and a later one that can be written
/// to is on a disk.
std::string first_on_disk(std::span<const std::string> folders);

}  // namespace headrace
