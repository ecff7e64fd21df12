// The columns that a Source takes from `key=value` folders.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "plan/plan.h"
#include "plan/steps/read.h"

namespace headrace {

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
