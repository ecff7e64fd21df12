#include "exec/sink/staging.h"

#include <unistd.h>

#include <cerrno>

#include "base/diagnostic.h"
#include "base/paths.h"
#include "exec/sink/file_system.h"

namespace headrace {
namespace {

using file_system::Lock;

constexpr std::string_view kStagingPrefix = ".headrace-staging-";
constexpr std::string_view kPublishingLock = ".headrace-publishing";

void discard_with_files(const std::string& folder) {
  for (const std::string& name : file_system::list(folder)) {
    file_system::discard_file(path_in(folder, name));
  }
  file_system::discard_folder(folder);
}

void clear_dead_runs(const std::string& parent, const std::string& output) {
  for (const std::string& name : file_system::list(parent)) {
    if (!name.starts_with(kStagingPrefix)) continue;
    const std::string path = path_in(parent, name);
    const Lock lock = file_system::lock_folder(path, output);
    if (lock.outcome == Lock::Outcome::Held) discard_with_files(path);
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

StagingFolder::StagingFolder(const std::string& parent, const std::string& output,
                             std::vector<std::string>& made)
    : output_(output) {
  // Until the new folder is locked, another run may take it for a dead run's, or remove an empty
  // parent that it made.
  constexpr int kMostAttempts = 1000;
  clear_dead_runs(parent, output);
  for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
    file_system::make_folders(parent, output, made);
    path_ = path_in(parent, formatted("{}{}-{}", kStagingPrefix, ::getpid(), attempt));
    if (!file_system::make_folder(path_, output)) continue;
    try {
      Lock lock = file_system::lock_folder(path_, output);
      lock_ = std::move(lock.file);
      if (lock.outcome != Lock::Outcome::Busy) return;
    } catch (const Error&) {
      file_system::discard_folder(path_);
      throw;
    }
  }
  raise_io_error("write", output, ENOENT);
}

StagingFolder::~StagingFolder() {
  // By number, as listing the folder needs a handle, and the run may have failed for want of one.
  for (; files_ > 0; --files_) file_system::discard_file(path_ + '/' + std::to_string(files_));
  file_system::discard_folder(path_);
}

PublishingLock::PublishingLock(const std::string& folder, const std::string& output,
                               const std::atomic<bool>* interrupted)
    : path_(path_in(folder, kPublishingLock)) {
  while (true) {
    Lock lock = file_system::lock_file(path_, output);
    lock_ = std::move(lock.file);
    if (lock.outcome != Lock::Outcome::Busy) return;
    wait_a_moment(interrupted);
  }
}

PublishingLock::~PublishingLock() { file_system::discard_file(path_); }

}  // namespace headrace
