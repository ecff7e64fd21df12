// Data files that a run has put in a table's folder, and that no commit names yet.
#pragma once

#include <string>
#include <vector>

#include "delta/commit.h"
#include "exec/run_options.h"
#include "format/file_format.h"

namespace headrace {

struct NewDataFile {
  /// Below the table's folder.
  std::string path;
  /// As a partitioned Sink would have it, with the values in the names of the folders.
  std::string keyed_path;
  std::string real_path;
  std::uint64_t size = 0;
  FileStatistics statistics;
};

/// Removes them as it ends, unless a commit may name them.
class NewDataFiles {
 public:
  NewDataFiles() = default;
  NewDataFiles(const NewDataFiles&) = delete;
  ~NewDataFiles() { discard(); }

  std::vector<NewDataFile>& all() { return files_; }
  const std::vector<NewDataFile>& all() const { return files_; }
  void discard() noexcept;

  /// `schema` is the one that the table will have. The statistics include those of `key`. Raises if
  /// a folder's value cannot be that of a partition.
  void add_to(delta::Commit& commit, const delta::Snapshot& table, const delta::TableSchema& schema,
              std::span<const Name> key) const;
  /// Publishes the commit that follows `table`, and its checkpoint if one is due. Returns false,
  /// after a short pause, if another writer was first. Raises once that has happened very often.
  bool try_publish(const delta::Commit& commit, const delta::Snapshot& table,
                   const RunOptions& options);

 private:
  std::vector<NewDataFile> files_;
  bool may_be_named_ = false;
  unsigned attempts_ = 0;
};

/// "another writer has changed the Delta table X: how".
[[noreturn]] void raise_conflict(const delta::Snapshot& table, std::string_view how);

/// The latest version, which another writer has made after `table`.
std::shared_ptr<const delta::Snapshot> load_successor(const delta::Snapshot& table);

}  // namespace headrace
