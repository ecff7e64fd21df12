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

/// A folder that one run has to itself, on any host: its name is random, it holds a locked file,
/// and only its user can enter it. It is removed on destruction, with its files.
class PrivateFolder {
 public:
  /// Also clears what dead runs left in `parent` under this `prefix`. If there is `made`, a missing
  /// parent is made, and its new folders are appended there. Messages name `output`.
  PrivateFolder(const std::string& parent, std::string_view prefix, const std::string& output,
                std::vector<std::string>* made);
  PrivateFolder(const PrivateFolder&) = delete;
  PrivateFolder& operator=(const PrivateFolder&) = delete;
  ~PrivateFolder();

  const std::string& path() const { return path_; }

 private:
  std::string path_;
  File lock_;
};

/// A run's own hidden folder inside an output folder. One lock covers all the files in it, so they
/// need not stay open.
class StagingFolder {
 public:
  /// Appends the folders that it makes for `parent` to `made`.
  StagingFolder(const std::string& parent, const std::string& output,
                std::vector<std::string>& made);
  StagingFolder(const StagingFolder&) = delete;
  StagingFolder& operator=(const StagingFolder&) = delete;
  ~StagingFolder();

  /// The output for which it was made, for messages.
  const std::string& output() const { return output_; }
  std::string new_path() { return folder_.path() + '/' + std::to_string(++files_); }

 private:
  std::string output_;
  PrivateFolder folder_;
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
