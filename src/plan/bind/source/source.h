// The columns that a Source takes from its files' schemas and from the names of their folders.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "format/options.h"
#include "plan/bind/binder.h"
#include "plan/plan.h"
#include "plan/steps/read.h"

namespace headrace {

/// Checks the declared columns against each file's schema, gives them their `stored` types, and
/// appends the undeclared ones that are carried. No file need have a column in `folder_keys`.
void add_stored_columns(const Binder& binder, std::span<const PlannedFile> files,
                        std::span<const std::string> folder_keys, ReadOptions& options);

/// The same for a table in memory.
void add_table_columns(const Binder& binder, const MemoryTable& table, ReadOptions& options);

/// The same for a Delta table, whose log has the schema.
void add_logged_columns(const Binder& binder, const delta::Snapshot& table, ReadOptions& options);

/// Has the Read take these files of the table, and adds them to the plan.
void add_data_files(const Binder& binder, std::shared_ptr<const delta::Snapshot> table,
                    std::vector<const delta::DataFile*> files, Read& read);
/// Moves its table's partition columns from the Read's fields to its `partition_keys`.
void take_partition_columns(Read& read);
/// Moves one of the Read's fields there. It has a value for each file.
void make_partition_key(Read& read, std::size_t field, std::vector<Value> values);

/// All that binding a Source does once `read` has its files.
Stream bind_read(const Binder& binder, const SourceSpec& spec, Read read);

/// Once the plan is narrowed: raises if it reads a column of a type that Headrace lacks.
void refuse_lacking_types(const Plan& plan);

/// The columns that a Source takes from `key=value` folders.
class SourcePartitions {
 public:
  /// Without a root, there are no keys.
  SourcePartitions(std::span<const PlannedFile> files, const std::optional<std::string>& root);

  std::vector<std::string> names() const;
  /// Appends a column for each key that has none, of the type that all its values have.
  void declare(ReadOptions& options, const Span& span) const;
  /// Moves the keys from the Read's fields to its `partition_keys`.
  void take_keys(Read& read) const;

 private:
  struct Key {
    std::string name;
    std::vector<std::optional<std::string>> values;  ///< One for each file.
    std::vector<std::size_t> bare_nulls = {};        ///< The files whose folders say `NULL`.
  };

  std::vector<Value> parse(const Key& key, const ColumnSpec& spec) const;

  std::span<const PlannedFile> files_;
  std::vector<Key> keys_;
};

/// For a key that the job computes with. Raises if a file has no folder for it, unless the schema
/// expects that.
void require_folders(const Plan& plan, const Read& read, const Read::PartitionKey& key);

}  // namespace headrace
