#include "exec/default_resources.h"

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "exec/memory_shares.h"
#include "plan/settings.h"
#include "storage/file_system.h"
#include "storage/scratch.h"

namespace headrace {

std::uint64_t default_memory_limit(std::optional<std::uint64_t> allowed) {
  // The other half is for what the container counts and the limit does not: pages that wait to be
  // written, a Python interpreter, and other processes.
  return allowed ? std::clamp(*allowed / 2, kLeastMemoryLimit, kDefaultMemoryLimit)
                 : kDefaultMemoryLimit;
}

std::string default_spill_dir() {
  std::vector<std::string> folders;
  const char* const chosen = std::getenv("TMPDIR");
  if (chosen != nullptr && *chosen != '\0') folders.emplace_back(chosen);
  folders.insert(folders.end(), {"/tmp", "/var/tmp"});
  return first_on_disk(folders);
}

std::string first_on_disk(std::span<const std::string> folders) {
  if (!is_memory_backed(folders.front())) return folders.front();
  const auto found = std::ranges::find_if(folders, [](const std::string& folder) {
    return !is_memory_backed(folder) && !permission_error(folder, Permission::MakeFiles);
  });
  return found != folders.end() ? *found : folders.front();
}

}  // namespace headrace
