#include <dirent.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>

#include "base/diagnostic.h"
#include "storage/local/posix.h"

namespace headrace {
namespace {

class LocalFileSystem final : public FileSystem {
 public:
  StatusOrError status(const std::string& path, Links links) const override {
    return local::status_at(AT_FDCWD, path.c_str(), links == Links::Keep ? AT_SYMLINK_NOFOLLOW : 0);
  }

  std::vector<std::string> list(const std::string& folder) const override {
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
    return names;
  }

  std::unique_ptr<ReadFile> open(const std::string& path) const override {
    return std::make_unique<LocalFile>(local::open_to_read(path));
  }

  std::unique_ptr<WriteFile> create(const std::string& path, WriteMode mode,
                                    const std::string& name) const override {
    return std::make_unique<LocalFile>(local::open_to_write(path, mode, name));
  }

  void discard(const std::string& path) const noexcept override { ::unlink(path.c_str()); }
};

FileStatus::Kind kind_of_mode(unsigned mode) {
  using enum FileStatus::Kind;
  if (S_ISREG(mode)) return Regular;
  if (S_ISDIR(mode)) return Folder;
  return S_ISLNK(mode) ? Link : Stream;
}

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

const FileSystem& local::file_system() {
  static constexpr LocalFileSystem kFiles;
  return kFiles;
}

StatusOrError local::status_at(int folder, const char* path, int flags) {
  struct statx facts{};
  if (::statx(folder, path, flags, STATX_BASIC_STATS | STATX_BTIME, &facts) != 0)
    return std::unexpected(std::error_code(errno, std::generic_category()));
  const statx_timestamp& written = facts.stx_mtime;
  const statx_timestamp& birth = (facts.stx_mask & STATX_BTIME) != 0 ? facts.stx_btime : written;
  return FileStatus{
      .kind = kind_of_mode(facts.stx_mode),
      .size = facts.stx_size,
      .version = (static_cast<std::uint64_t>(written.tv_sec) * 1'000'000'000) + written.tv_nsec,
      .created = {birth.tv_sec, birth.tv_nsec},
      .modified = {written.tv_sec, written.tv_nsec},
      .changed = {facts.stx_ctime.tv_sec, facts.stx_ctime.tv_nsec},
      .identity = {makedev(facts.stx_dev_major, facts.stx_dev_minor), facts.stx_ino}};
}

LocalFile local::open_to_read(const std::string& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
  if (descriptor < 0) raise_io_error("open", path, errno);
  return {descriptor, path};
}

LocalFile local::open_to_write(const std::string& path, WriteMode mode, const std::string& output) {
  int flags = O_CLOEXEC;
  switch (mode) {
    case WriteMode::New: flags |= O_RDWR | O_CREAT | O_EXCL; break;
    case WriteMode::Existing: flags |= O_RDWR; break;
    case WriteMode::Replace: flags |= O_WRONLY | O_CREAT | O_TRUNC; break;
    case WriteMode::Append: flags |= O_WRONLY | O_CREAT | O_APPEND; break;
  }
  const int descriptor = ::open(path.c_str(), flags, 0666);
  if (descriptor < 0) raise_io_error("write", output, errno);
  return {descriptor, output};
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

std::optional<std::string> existing_real_path(const std::string& path) {
  std::array<char, PATH_MAX> real{};
  if (::realpath(path.c_str(), real.data()) == nullptr) return std::nullopt;
  return real.data();
}

std::error_code permission_error(const std::string& path, Permission permission) {
  int mode = permission == Permission::Read ? R_OK : W_OK;
  if (permission == Permission::MakeFiles) mode |= X_OK;
  return {::access(path.c_str(), mode) == 0 ? 0 : errno, std::generic_category()};
}

void change_working_folder(const std::string& folder) {
  if (::chdir(folder.c_str()) != 0) raise_io_error("open", folder, errno);
}

}  // namespace headrace
