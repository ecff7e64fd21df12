// Adding a version to a table.
#pragma once

#include <atomic>

#include "delta/snapshot.h"

namespace headrace::delta {

/// As for `begin_transaction`.
struct Staging {
  std::string scratch_folder;
  const std::atomic<bool>* interrupted = nullptr;
};

/// The actions that lead from one version to the next.
class Commit {
 public:
  /// `operation` and `mode` are for the table's history. Unless it `changes_rows`, it only moves
  /// them to other files.
  Commit(const Snapshot& base, std::string_view operation, std::string_view mode,
         bool changes_rows);

  /// Also makes the table, and raises its protocol as needed.
  void set_schema(const TableSchema& schema);
  /// `path` is below the table's folder.
  void add(std::string_view path, std::uint64_t size, Value partition_values,
           std::string statistics);
  void remove(const DataFile& file);
  void set_transaction(std::string application, std::int64_t version);

  /// Returns false if another writer has made that version. If it raises, either may be the case.
  bool try_publish(const Staging& staging) const;

 private:
  void append(std::string_view kind, Value body);

  const Snapshot& base_;
  bool changes_rows_;
  std::int64_t millis_;
  std::string lines_;
};

/// A data file's path with folders that need no escape. Writers differ in how they escape a path,
/// and `deltalake` then misses that a file was removed.
std::string plain_path(std::string_view path);

/// Call it after the commit that follows `base`.
void checkpoint_if_due(const Snapshot& base, const Staging& staging);

/// The `naming` of a series of data files, which no other run or series has.
std::string data_file_naming(std::string_view run_id, unsigned series);
bool is_own_data_name(std::string_view name);

}  // namespace headrace::delta
