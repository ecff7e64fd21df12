// Local room for what a run needs only while it lasts.
#pragma once

#include <expected>
#include <system_error>
#include <vector>

#include "base/paths.h"
#include "storage/local_file.h"

namespace headrace {

/// A file with no name, private to the user, that vanishes when it is closed.
std::expected<LocalFile, std::error_code> create_scratch_file(const std::string& folder,
                                                              std::string name);
/// Whether the folder's files are held in memory.
bool is_memory_backed(const std::string& folder);
/// The first of `$TMPDIR`, `/tmp` and `/var/tmp` that `first_on_disk` chooses.
std::string default_spill_dir();
/// The first folder, unless its files would be held in memory and a later one that can be written
/// to is on a disk.
std::string first_on_disk(std::span<const std::string> folders);
/// Whether the file has been removed, even if another machine did so a moment ago.
bool is_gone(const std::string& path);

/// A folder that one run has to itself, on any host: its name is random, it holds a locked file,
/// and only its user can enter it. It is removed on destruction, with its files. In a bucket it has
/// only the random name, and what a dead run left there stays.
class PrivateFolder {
 public:
  /// Also clears what dead runs left in `parent` under this `prefix`. If there is `made`, a missing
  /// parent is made, and its new folders are appended there. Messages name `output`.
  PrivateFolder(const std::string& parent, std::string_view prefix, const std::string& output,
                std::vector<std::string>* made);
  PrivateFolder(const PrivateFolder&) = delete;
  ~PrivateFolder();

  const std::string& path() const { return path_; }
  const std::string& output() const { return output_; }
  /// A path in it that no earlier call has given.
  std::string new_path() { return path_in(path_, std::to_string(++files_)); }

 private:
  std::string path_;
  std::string output_;
  LocalFile lock_;
  std::uint64_t files_ = 0;
};

/// A tree of files in `$TMPDIR` that only its user can enter. It is removed on destruction.
class TemporaryTree {
 public:
  explicit TemporaryTree(std::string_view prefix);
  TemporaryTree(const TemporaryTree&) = delete;
  ~TemporaryTree();

  const std::string& path() const { return path_; }
  /// Makes the folders that `name` has.
  void add_file(std::string_view name, std::string_view bytes) const;

 private:
  std::string path_;
};

}  // namespace headrace
