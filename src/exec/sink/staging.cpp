#include "exec/sink/staging.h"

#include <unistd.h>

#include <cerrno>
#include <utility>

#include "base/clock.h"
#include "base/diagnostic.h"
#include "base/paths.h"
#include "exec/sink/file_system.h"

namespace headrace {
namespace {

using file_system::Lock;

constexpr std::string_view kStagingPrefix = ".headrace-staging-";
constexpr std::string_view kPublishingLock = ".headrace-publishing";
constexpr std::string_view kInUse = "in-use";

void discard_files_but_lock(const std::string& folder) {
  for (const std::string& name : file_system::list(folder)) {
    if (name != kInUse) file_system::discard_file(path_in(folder, name));
  }
}

/// Returns false if other files are left. The lock is closed before the folder goes, as NFS keeps a
/// hidden name for an open file.
bool discard_lock_and_folder(const std::string& folder, File lock) {
  file_system::discard_file(path_in(folder, kInUse));
  lock = {};
  return ::rmdir(folder.c_str()) == 0 || (errno != ENOTEMPTY && errno != EEXIST);
}

void clear_dead_runs(const std::string& parent, std::string_view prefix) {
  for (const std::string& name : file_system::list(parent)) {
    const std::string folder = path_in(parent, name);
    if (!name.starts_with(prefix) || file_system::is_link(folder)) continue;
    // A visible folder may be a user's own, unless it has the lock's file.
    if (!prefix.starts_with('.') && !file_system::status(path_in(folder, kInUse))) continue;
    try {
      Lock lock = file_system::lock_file(path_in(folder, kInUse), folder);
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

void check_interrupted(const std::atomic<bool>* interrupted) {
  if (interrupted == nullptr || !*interrupted) return;
  raise_interrupted();
}

void wait_a_moment(const std::atomic<bool>* interrupted) {
  constexpr useconds_t kMoment = 2000;
  check_interrupted(interrupted);
  ::usleep(kMoment);
}

PrivateFolder::PrivateFolder(const std::string& parent, std::string_view prefix,
                             const std::string& output, std::vector<std::string>* made) {
  // Until the new folder is locked, another run may take it for a dead run's, or remove an empty
  // parent that it made.
  constexpr int kMaxAttempts = 1000;
  clear_dead_runs(parent, prefix);
  for (int attempt = 0; attempt < kMaxAttempts; ++attempt) {
    if (made != nullptr) file_system::make_folders(parent, output, *made);
    path_ = path_in(parent, std::string(prefix) + UuidSeries().first());
    if (!file_system::make_folder(path_, 0700, output)) continue;
    try {
      Lock lock = file_system::lock_file(path_in(path_, kInUse), output);
      lock_ = std::move(lock.file);
      if (lock.outcome == Lock::Outcome::Held || lock.outcome == Lock::Outcome::Unsupported) return;
    } catch (const Error&) {
      file_system::discard_folder(path_);
      throw;
    }
  }
  raise_io_error("write", output, ENOENT);
}

PrivateFolder::~PrivateFolder() {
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

StagingFolder::StagingFolder(const std::string& parent, const std::string& output,
                             std::vector<std::string>& made)
    : output_(output), folder_(parent, kStagingPrefix, output, &made) {}

StagingFolder::~StagingFolder() {
  // By number, as listing the folder needs a handle, and the run may have failed for want of one.
  for (; files_ > 0; --files_)
    file_system::discard_file(folder_.path() + '/' + std::to_string(files_));
}

PublishingLock::PublishingLock(const std::string& folder, const std::string& output,
                               const std::atomic<bool>* interrupted)
    : path_(path_in(folder, kPublishingLock)) {
  while (true) {
    Lock lock = file_system::lock_file(path_, output);
    lock_ = std::move(lock.file);
    if (lock.outcome == Lock::Outcome::NoFolder) raise_io_error("write", output, ENOENT);
    if (lock.outcome != Lock::Outcome::Busy) return;
    wait_a_moment(interrupted);
  }
}

PublishingLock::~PublishingLock() { file_system::discard_file(path_); }

}  // namespace headrace
