// The record of the files that each job has loaded into a table. It is kept as `txn` actions, in
// the format that docs/new-files.md gives. Tables store these hashes, so they must never change.
#pragma once

#include <set>

#include "delta/commit.h"

namespace headrace::delta {

struct LoadedFile {
  std::uint64_t size = 0;
  /// As `content_hash`.
  std::uint64_t hash = 0;
  /// As `stamp_of`.
  std::int64_t stamp = 0;
  /// It gave no row.
  bool is_empty = false;

  bool operator==(const LoadedFile&) const = default;
};

struct Ledger {
  /// By name.
  std::map<std::string, LoadedFile> files = {};
  /// Those that its merges have written, in lower case.
  std::set<std::string> columns = {};
  std::optional<std::int64_t> definition = {};
  std::optional<std::int64_t> lookups = {};
  /// The table's rows after the job's last commit, or -1 if some are another writer's.
  std::optional<std::int64_t> rows = {};

  bool operator==(const Ledger&) const = default;
};

/// By job. Raises if the table would not keep them, or has one of a later format.
std::map<std::string, Ledger> ledgers_of(const Snapshot& table);
/// Adds the actions that turn the job's ledger from `before` into `after`.
void record_ledger(const std::string& job, const Ledger& before, const Ledger& after,
                   Commit& commit);

std::uint64_t stable_hash(std::string_view bytes);
/// It is 0 for an object that would take long to fetch a second time.
std::uint64_t content_hash(const InputFile& file, const Checkpoint& checkpoint = {});

/// Stands for a file's times, and is never 0.
std::int64_t stamp_of(const InputFile& file, const FileStatus& status);
/// Whether a file that had the first stamp, and has the second, cannot have been written since.
bool is_untouched(std::int64_t recorded, std::int64_t now);
/// Whether both have one time of modification, as after a rename.
bool is_same_age(std::int64_t a, std::int64_t b);

}  // namespace headrace::delta
