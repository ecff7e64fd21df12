// Buckets seen as folders. A folder is there if some key starts with its path.
#pragma once

#include <utility>

#include "storage/remote/requests.h"

namespace headrace::remote {

/// How a version was found. Each way knows other facts, so only the same way can check it.
enum class Evidence : std::uint8_t { Examined, Listed, Copied, Promised };
inline Evidence evidence_of(std::uint64_t version) { return static_cast<Evidence>(version % 4); }
inline std::uint64_t version_from(Evidence evidence, std::uint64_t hash) {
  return (hash * 4) + std::to_underlying(evidence);
}

// These three throw a StoreFault.

/// Of an object or a folder. Absent if there is neither.
std::optional<FileStatus> find(const std::string& address);
/// The same, but not of a folder, and never remembered.
std::optional<FileStatus> examine(const std::string& address);
std::vector<std::string> names_in(const std::string& folder);

}  // namespace headrace::remote
