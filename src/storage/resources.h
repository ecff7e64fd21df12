// What this process may use and does use, as Linux tells it in `/proc` and `/sys`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace headrace {

struct CgroupLimits {
  /// The CPU quota, rounded up to whole cores.
  std::optional<std::uint64_t> cores;
  /// In bytes.
  std::optional<std::uint64_t> memory;
};

/// The least limits of this process's group and of those above it, in cgroup v1 and v2. A file that
/// cannot be read sets no limit. `root` is put before each path in `/proc` and `/sys`.
CgroupLimits read_cgroup_limits(const std::string& root);
/// The same for the real files, which are read on the first call only.
const CgroupLimits& cgroup_limits();

/// Whether this is a virtual machine that hands its free memory back ("free page reporting").
bool host_takes_free_memory();

/// Both are 0 if the system does not say.
std::uint64_t resident_bytes();
std::uint64_t peak_resident_bytes();

}  // namespace headrace
