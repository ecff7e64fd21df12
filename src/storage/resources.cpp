#include "storage/resources.h"

#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <fstream>
#include <ranges>
#include <string_view>
#include <vector>

namespace headrace {
namespace {

using Words = std::vector<std::string>;
using Limit = std::optional<std::uint64_t>;

Words split(std::string_view text, char separator) {
  return std::ranges::to<Words>(std::views::split(text, separator));
}

Words lines_of(const std::string& path, std::size_t max_lines = std::string::npos) {
  Words lines;
  std::ifstream file(path);
  for (std::string line; lines.size() < max_lines && std::getline(file, line);)
    lines.push_back(line);
  return lines;
}

/// Reads that word of the file's first line. For no limit, v2 writes "max", and v1 writes -1 or a
/// number close to 2^63.
Limit limit_in(const std::string& path, std::size_t index = 0) {
  constexpr std::uint64_t kEndless = std::uint64_t{1} << 62;
  const Words lines = lines_of(path, 1);
  const Words words = lines.empty() ? Words() : split(lines.front(), ' ');
  if (index >= words.size()) return std::nullopt;
  const std::string_view word = words[index];
  std::uint64_t number = 0;
  std::from_chars(word.begin(), word.end(), number);
  return number > 0 && number < kEndless ? Limit(number) : std::nullopt;
}

void lower(Limit& least, Limit limit) {
  if (limit) least = std::min(least.value_or(*limit), *limit);
}

Limit cores_of(Limit quota, Limit period) {
  return quota && period ? Limit((*quota + *period - 1) / *period) : std::nullopt;
}

void read_v2(const std::string& folder, CgroupLimits& limits) {
  const std::string cpu = folder + "/cpu.max";
  lower(limits.cores, cores_of(limit_in(cpu), limit_in(cpu, 1)));
  lower(limits.memory, limit_in(folder + "/memory.max"));
  // Above this one a process is not killed, but it is slowed almost to a halt.
  lower(limits.memory, limit_in(folder + "/memory.high"));
}

void read_v1_cpu(const std::string& folder, CgroupLimits& limits) {
  lower(limits.cores,
        cores_of(limit_in(folder + "/cpu.cfs_quota_us"), limit_in(folder + "/cpu.cfs_period_us")));
}

void read_v1_memory(const std::string& folder, CgroupLimits& limits) {
  lower(limits.memory, limit_in(folder + "/memory.limit_in_bytes"));
}

/// One tree of groups.
struct Hierarchy {
  std::string_view file_system;
  /// Empty for v2, whose one tree has all controllers.
  std::string_view controller;
  void (*read)(const std::string& folder, CgroupLimits& limits);

  bool is_among(std::string_view controllers) const {
    return std::ranges::contains(split(controllers, ','), controller);
  }
};

constexpr Hierarchy kHierarchies[] = {
    {"cgroup2", "", read_v2}, {"cgroup", "cpu", read_v1_cpu}, {"cgroup", "memory", read_v1_memory}};

/// The process's group, from lines of the form `ID:CONTROLLERS:PATH`.
std::optional<std::string> group_in(const Hierarchy& tree, const Words& memberships) {
  for (const std::string& line : memberships) {
    const Words parts = split(line, ':');
    if (parts.size() < 3) continue;
    if (tree.controller.empty() ? parts[1].empty() : tree.is_among(parts[1])) {
      return line.substr(parts[0].size() + parts[1].size() + 2);
    }
  }
  return std::nullopt;
}

/// `mountinfo` writes a space or a backslash in a path as a backslash and three octal digits.
std::string unescaped(std::string_view text) {
  constexpr std::size_t kEscapeSize = 4;
  std::string path;
  while (!text.empty()) {
    char letter = text[0];
    const bool is_escape = letter == '\\' && text.size() >= kEscapeSize;
    if (is_escape) std::from_chars(text.begin() + 1, text.begin() + kEscapeSize, letter, 8);
    path += letter;
    text.remove_prefix(is_escape ? kEscapeSize : 1);
  }
  return path;
}

/// Reads the limits of `group` and of the groups above it, if the mount shows them. A mount's line
/// has the form `ID PARENT DEVICE TOP FOLDER ... - FILE_SYSTEM SOURCE OPTIONS`.
void read_mount(const Hierarchy& tree, const std::string& group, const std::string& line,
                const std::string& root, CgroupLimits& limits) {
  if (!line.contains(" - cgroup")) return;
  const Words words = split(line, ' ');
  const auto dash = std::ranges::find(words, "-");
  if (dash - words.begin() < 5 || words.end() - dash < 4 || dash[1] != tree.file_system) return;
  if (!tree.controller.empty() && !tree.is_among(dash[3])) return;
  // The group that appears at the mount's folder. In a container it is often the container's own.
  std::string top = unescaped(words[3]);
  if (top == "/") top.clear();
  if (!(group + '/').starts_with(top + '/')) return;
  std::string folder = root + unescaped(words[4]);
  tree.read(folder, limits);
  for (const std::string& name : split(group.substr(top.size()), '/')) {
    if (name.empty()) continue;
    folder += '/' + name;
    tree.read(folder, limits);
  }
}

}  // namespace

CgroupLimits read_cgroup_limits(const std::string& root) {
  const Words memberships = lines_of(root + "/proc/self/cgroup");
  const Words mount_lines = lines_of(root + "/proc/self/mountinfo");
  CgroupLimits limits;
  for (const Hierarchy& tree : kHierarchies) {
    const std::optional<std::string> group = group_in(tree, memberships);
    // A group outside the process's cgroup namespace is not below any folder that it can see.
    if (!group || group->starts_with("/..")) continue;
    for (const std::string& line : mount_lines) read_mount(tree, *group, line, root, limits);
  }
  return limits;
}

const CgroupLimits& cgroup_limits() {
  static const CgroupLimits kLimits = read_cgroup_limits("");
  return kLimits;
}

bool host_takes_free_memory() {
  // Until a driver takes the reports, the size of the reported blocks is an impossible one.
  constexpr std::uint64_t kLargestOrder = 9;
  static const Limit kOrder =
      limit_in("/sys/module/page_reporting/parameters/page_reporting_order");
  return kOrder && *kOrder <= kLargestOrder;
}

std::uint64_t resident_bytes() {
  // It counts pages: first all that are mapped, then those that are resident.
  return limit_in("/proc/self/statm", 1).value_or(0) * static_cast<std::uint64_t>(::getpagesize());
}

// Not by `getrusage`, which also counts what the parent had resident when it started this process.
std::uint64_t peak_resident_bytes() {
  constexpr std::string_view kLabel = "VmHWM:";
  for (const std::string& line : lines_of("/proc/self/status")) {
    if (line.starts_with(kLabel)) return std::strtoull(&line[kLabel.size()], nullptr, 10) * 1024;
  }
  return 0;
}

}  // namespace headrace
