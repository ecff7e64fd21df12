#include "cluster/run_folder.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "base/clock.h"
#include "base/diagnostic.h"
#include "base/paths.h"
#include "base/strings.h"
#include "exec/sink/file_system.h"

namespace headrace::cluster {
namespace {

using file_system::Lock;

constexpr std::string_view kPrefix = "headrace-cluster-";
/// A file, as a network file system shares no lock on a folder. It has this name only once locked.
constexpr std::string_view kLock = "in-use";

void remove_with_files(const std::string& folder) noexcept {
  // A task that has not yet noticed may add a file meanwhile.
  constexpr int kMostTries = 100;
  try {
    for (int tries = 0; tries < kMostTries; ++tries) {
      for (const std::string& name : file_system::list(folder))
        file_system::discard_file(path_in(folder, name));
      if (::rmdir(folder.c_str()) == 0 || errno != ENOTEMPTY) return;
    }
  } catch (const std::exception&) {
    // What cannot be listed cannot be removed.
    return;
  }
}

void clear_dead_runs(const std::string& spill_dir) {
  for (const std::string& name : file_system::list(spill_dir)) {
    if (!name.starts_with(kPrefix)) continue;
    const std::string folder = path_in(spill_dir, name);
    struct stat status{};
    if (::lstat(folder.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) ||
        status.st_uid != ::geteuid())
      continue;
    const std::string lock = path_in(folder, kLock);
    if (!file_system::status(lock)) continue;
    try {
      if (file_system::lock_file(lock, folder).outcome == Lock::Outcome::Held)
        remove_with_files(folder);
    } catch (const Error&) {
      // Its run has just ended.
      continue;
    }
  }
}

}  // namespace

RunFolder::RunFolder(const std::string& spill_dir)
    : path_(path_in(spill_dir, std::string(kPrefix) + UuidSeries().first())) {
  clear_dead_runs(spill_dir);
  // In a folder that is open to all, such as /tmp, the rows are private.
  struct stat parent{};
  const bool is_public = ::stat(spill_dir.c_str(), &parent) == 0 && (parent.st_mode & S_ISVTX) != 0;
  if (::mkdir(path_.c_str(), is_public ? 0700 : 0777) != 0) {
    const std::string cause = std::generic_category().message(errno);
    Diagnostic::error(
        "", formatted("cannot create a folder in {}: {}", printable(spill_dir, 1000), cause))
        .help("choose a folder that all workers share with `--spill-dir`")
        .exits(ExitCode::Io)
        .raise();
  }
  try {
    const std::string unnamed = path_in(path_, "new");
    lock_ = file_system::lock_file(unnamed, path_).file;
    file_system::rename(unnamed, path_in(path_, kLock), /*replace=*/true, path_);
  } catch (const Error&) {
    remove_with_files(path_);
    throw;
  }
}

RunFolder::~RunFolder() {
  lock_ = {};
  remove_with_files(path_);
}

}  // namespace headrace::cluster
