#include "base/paths.h"

#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <memory>

#include "base/diagnostic.h"
#include "base/file.h"

namespace headrace {
namespace {

/// Empty if `path` is no link.
std::string link_target(const std::string& path) {
  std::array<char, PATH_MAX> text{};
  const ssize_t size = ::readlink(path.c_str(), text.data(), text.size());
  return {text.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

std::string working_folder() {
  std::array<char, PATH_MAX> text{};
  if (::getcwd(text.data(), text.size()) == nullptr) raise_io_error("find", ".", errno);
  return text.data();
}

}  // namespace

std::string path_in(std::string_view folder, std::string_view path) {
  if (folder.empty() || path.starts_with('/')) return std::string(path);
  return std::string(folder).append(folder.ends_with('/') ? "" : "/").append(path);
}

std::string_view folder_of(std::string_view path) { return path.substr(0, path.rfind('/') + 1); }

std::string_view name_of(std::string_view path) { return path.substr(folder_of(path).size()); }

std::string_view compression_ending(std::string_view path) {
  const std::size_t dot = name_of(path).rfind('.');
  if (dot == 0 || dot == std::string_view::npos) return {};
  const std::string_view ending = name_of(path).substr(dot);
  const auto fold = [](char letter) { return static_cast<char>(letter | 0x20); };
  for (const std::string_view known : {".gz", ".gzip", ".zst", ".zstd"}) {
    if (std::ranges::equal(ending, known, {}, fold)) return ending;
  }
  return {};
}

std::string_view stem_of(std::string_view path) {
  std::string_view name = name_of(path);
  name.remove_suffix(compression_ending(name).size());
  const std::size_t dot = name.rfind('.');
  return dot == 0 ? name : name.substr(0, dot);
}

std::string_view extension_of(std::string_view path) {
  return name_of(path).substr(stem_of(path).size());
}

std::string real_path(std::string_view path) {
  constexpr int kMaxLinks = 40;
  std::string real;
  std::string rest = path.starts_with('/') ? std::string(path) : path_in(working_folder(), path);
  for (int links = 0; !rest.empty();) {
    const std::string name = rest.substr(0, rest.find('/'));
    rest.erase(0, name.size() + 1);
    if (name == "..") real.resize(real.empty() ? 0 : real.rfind('/'));
    if (name.empty() || name == "." || name == "..") continue;
    std::string next = std::string(real).append("/").append(name);
    // The links in this folder stand for descriptors, and their text is only a description.
    const bool is_descriptor = real.starts_with("/proc/") && real.ends_with("/fd");
    const std::string target = is_descriptor ? "" : link_target(next);
    if (target.empty()) {
      real = std::move(next);
      continue;
    }
    if (++links > kMaxLinks) raise_io_error("follow", path, ELOOP);
    if (target.starts_with('/')) real.clear();
    rest = path_in(target, rest.substr(std::min(rest.find_first_not_of('/'), rest.size())));
  }
  return real.empty() ? "/" : real;
}

bool is_stream(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 || S_ISDIR(status.st_mode)) return false;
  return !S_ISREG(status.st_mode) || real_path(path).starts_with("/proc/");
}

bool is_url(std::string_view path) {
  const std::size_t slash = path.find('/');
  return slash != std::string_view::npos && slash > 1 && path[slash - 1] == ':';
}

void refuse_url(std::string_view path, const Span& named_at) {
  if (!is_url(path)) return;
  // The rest may hold a password.
  const std::string scheme = printable(path.substr(0, path.find('/')));
  Diagnostic::error(
      "E560",
      formatted("`{}//` starts a URL, and Headrace reads and writes only local files", scheme))
      .at(named_at)
      .help(formatted("give a local path; for a folder that is called `{}`, put `./` in front",
                      scheme))
      .raise();
}

std::vector<std::string> list_folder(const std::string& folder) {
  const auto close = [](DIR* open) { ::closedir(open); };
  const std::unique_ptr<DIR, decltype(close)> listing(::opendir(folder.c_str()));
  if (!listing) {
    if (errno == ENOENT || errno == ENOTDIR) return {};
    raise_io_error("list", folder, errno);
  }
  std::vector<std::string> names;
  while (true) {
    // Only `errno` tells a failure from the end.
    errno = 0;
    const dirent* const entry = ::readdir(listing.get());
    if (entry == nullptr) break;
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  if (errno != 0) raise_io_error("list", folder, errno);
  std::ranges::sort(names);
  return names;
}

}  // namespace headrace
