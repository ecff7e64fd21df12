// How runs share an output folder. A lock dies with its process, so what is locked is in use and
// what is not was left by a run that was killed.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "base/file.h"

namespace headrace {

/// Raises if `interrupted` is there and true.
void check_interrupted(const std::atomic<bool>* interrupted);
/// The same, and then sleeps briefly: for waiting on another process.
void wait_a_moment(const std::atomic<bool>* interrupted);

/// A run's own hidden folder inside an output folder. One lock covers all the files in it, so they
/// need not stay open. It is removed on destruction, with all that is in it.
class StagingFolder {
 public:
  /// Also clears what dead runs left in `parent`. Appends the folders that it makes for `parent` to
  /// `made`.
  StagingFolder(const std::string& parent, const std::string& output,
                std::vector<std::string>& made);
  StagingFolder(const StagingFolder&) = delete;
  StagingFolder& operator=(const StagingFolder&) = delete;
  ~StagingFolder();

  /// The output for which it was made, for messages.
  const std::string& output() const { return output_; }
  std::string new_path() { return path_ + '/' + std::to_string(++files_); }

 private:
  std::string output_;
  std::string path_;
  File lock_;
  std::uint64_t files_ = 0;
};

/// Held while a run renames files into a folder, so that no set of files is a mix of two runs.
class PublishingLock {
 public:
  /// Waits for its turn, or raises once `interrupted` turns true.
  PublishingLock(const std::string& folder, const std::string& output,
                 const std::atomic<bool>* interrupted);
  PublishingLock(const PublishingLock&) = delete;
  PublishingLock& operator=(const PublishingLock&) = delete;
  ~PublishingLock();

 private:
  std::string path_;
  File lock_;
};

}  // namespace headrace
