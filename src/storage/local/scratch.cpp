// Runs share a folder by means of locks. A lock dies with its process, so what is locked is in use,
// and what is not was left by a run that was killed.
#include "storage/scratch.h"

#include <linux/magic.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "base/address.h"
#include "base/diagnostic.h"
#include "base/uuid.h"
#include "storage/local/posix.h"
#include "storage/remote/remote_files.h"

namespace headrace {
namespace {

using local::Lock;

constexpr std::string_view kInUse = "in-use";

Lock try_lock(const std::string& path, int flags, const std::string& output) {
  const int descriptor = ::open(path.c_str(), flags | O_NOFOLLOW | O_CLOEXEC, 0666);
  if (descriptor < 0) {
    if (errno == ENOENT) return {Lock::Outcome::NoFolder};
    if (errno == EACCES || errno == ENOTDIR || errno == ELOOP) return {Lock::Outcome::Unsupported};
    raise_io_error("write", output, errno);
  }
  LocalFile file(descriptor, output);
  if (::flock(descriptor, LOCK_EX | LOCK_NB) != 0) {
    return {errno == EWOULDBLOCK ? Lock::Outcome::Busy : Lock::Outcome::Unsupported};
  }
  struct stat locked{};
  struct stat named{};
  if (::fstat(descriptor, &locked) != 0 || ::lstat(path.c_str(), &named) != 0) return {};
  if (locked.st_ino != named.st_ino) return {};
  // The runs of other users must be able to open it for writing.
  if (locked.st_nlink == 1 && locked.st_size == 0) ::fchmod(descriptor, 0666);
  return {Lock::Outcome::Held, std::move(file)};
}

/// Returns false if the name is taken, or the folder above has just gone.
bool make_folder(const std::string& path, std::uint32_t permissions, const std::string& output) {
  if (::mkdir(path.c_str(), permissions) == 0) return true;
  if (errno != EEXIST && errno != ENOENT) raise_io_error("write", output, errno);
  return false;
}

void discard_files_but_lock(const std::string& folder) {
  for (const std::string& name : list_if_readable(folder)) {
    if (name != kInUse) discard_file(path_in(folder, name));
  }
}

/// Returns false if other files are left. The lock is closed before the folder goes, as NFS keeps a
/// hidden name for an open file.
bool discard_lock_and_folder(const std::string& folder, LocalFile lock) {
  discard_file(path_in(folder, kInUse));
  lock = {};
  return ::rmdir(folder.c_str()) == 0 || (errno != ENOTEMPTY && errno != EEXIST);
}

void clear_dead_runs(const std::string& parent, std::string_view prefix) {
  for (const std::string& name : list_if_readable(parent)) {
    const std::string folder = path_in(parent, name);
    if (!name.starts_with(prefix) || is_link(folder)) continue;
    // A visible folder may be a user's own, unless it has the lock's file.
    if (!prefix.starts_with('.') && !local::exists(path_in(folder, kInUse))) continue;
    try {
      Lock lock = local::lock_file(path_in(folder, kInUse), folder);
      if (lock.outcome != Lock::Outcome::Held) continue;
      discard_files_but_lock(folder);
      discard_lock_and_folder(folder, std::move(lock.file));
    } catch (const Error&) {
      // It is not this run's, and a later one can try again.
      continue;
    }
  }
}

}  // namespace

std::expected<LocalFile, std::error_code> create_scratch_file(const std::string& folder,
                                                              std::string name) {
  int descriptor = ::open(folder.c_str(), O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
  if (descriptor < 0) {
    // Some file systems cannot make a file without a name. `mkostemp` gives it the same mode.
    std::string path = folder + "/headrace-spill-XXXXXX";
    descriptor = ::mkostemp(path.data(), O_CLOEXEC);
    if (descriptor < 0) return std::unexpected(std::error_code(errno, std::generic_category()));
    ::unlink(path.c_str());
  }
  return LocalFile(descriptor, std::move(name));
}

bool is_memory_backed(const std::string& folder) {
  struct statfs status{};
  return ::statfs(folder.c_str(), &status) == 0 &&
         (status.f_type == TMPFS_MAGIC || status.f_type == RAMFS_MAGIC);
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

bool is_gone(const std::string& path) {
  if (is_address(path)) return remote::is_missing(path);
  // Opening asks a network file system's server, where `stat` may ask a cache.
  const LocalFile file(::open(path.c_str(), O_RDONLY | O_CLOEXEC), {});
  return file.descriptor() < 0 && (errno == ENOENT || errno == ESTALE);
}

void local::make_folders(const std::string& folder, const std::string& output,
                         std::vector<std::string>& made) {
  if (exists(folder)) return;
  for (std::size_t end = 0; (end = folder.find('/', end + 1)) != std::string::npos;) {
    std::string path = folder.substr(0, end);
    if (!exists(path) && make_folder(path, 0777, output)) made.push_back(std::move(path));
  }
}

Lock local::lock_file(const std::string& path, const std::string& output) {
  // Network file systems lock only what is open for writing; another user's file can only be read.
  Lock writing = try_lock(path, O_RDWR | O_CREAT, output);
  if (writing.outcome != Lock::Outcome::Unsupported) return writing;
  return try_lock(path, O_RDONLY | O_CREAT, output);
}

PrivateFolder::PrivateFolder(const std::string& parent, std::string_view prefix,
                             const std::string& output, std::vector<std::string>* made)
    : output_(output) {
  if (is_address(parent)) {
    path_ = path_in(normal_address(parent), std::string(prefix) + UuidSeries().first());
    return;
  }
  // Until the new folder is locked, another run may take it for a dead run's, or remove an empty
  // parent that it made.
  constexpr int kMaxAttempts = 1000;
  clear_dead_runs(parent, prefix);
  for (int attempt = 0; attempt < kMaxAttempts; ++attempt) {
    if (made != nullptr) local::make_folders(parent, output, *made);
    path_ = path_in(parent, std::string(prefix) + UuidSeries().first());
    if (!make_folder(path_, 0700, output)) continue;
    try {
      Lock lock = local::lock_file(path_in(path_, kInUse), output);
      lock_ = std::move(lock.file);
      if (lock.outcome == Lock::Outcome::Held || lock.outcome == Lock::Outcome::Unsupported) return;
    } catch (const Error&) {
      ::rmdir(path_.c_str());
      throw;
    }
  }
  raise_io_error("write", output, ENOENT);
}

PrivateFolder::~PrivateFolder() {
  if (is_address(path_)) {
    remote::discard_objects_in(path_);
    return;
  }
  // By number, as listing the folder needs a handle, and the run may have failed for want of one.
  for (; files_ > 0; --files_) discard_file(path_in(path_, std::to_string(files_)));
  // A task that has not yet noticed the end may add a file meanwhile.
  constexpr int kMaxTries = 100;
  for (int tries = 0; tries < kMaxTries; ++tries) {
    try {
      discard_files_but_lock(path_);
    } catch (const std::exception&) {
      // What cannot be listed cannot be removed, but the folder may be empty.
      tries = kMaxTries;
    }
    if (discard_lock_and_folder(path_, std::exchange(lock_, {}))) return;
  }
}

TemporaryTree::TemporaryTree(std::string_view prefix) {
  const char* const chosen = std::getenv("TMPDIR");
  path_ = path_in(real_path(chosen != nullptr && *chosen != '\0' ? chosen : "/tmp"), prefix);
  if (::mkdtemp(path_.append("XXXXXX").data()) == nullptr) raise_io_error("create", path_, errno);
}

TemporaryTree::~TemporaryTree() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

void TemporaryTree::add_file(std::string_view name, std::string_view bytes) const {
  const std::string path = path_in(path_, name);
  std::filesystem::create_directories(folder_of(path));
  create_file(path)->write(bytes);
}

}  // namespace headrace
