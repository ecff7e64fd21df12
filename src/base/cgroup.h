// What Linux's control groups, and so a container, allow this process.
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
CgroupLimits cgroup_limits(const std::string& root = "");

}  // namespace headrace
