#pragma once

#include <optional>

#include "cxl/expr.h"
#include "format/file_selection.h"
#include "format/options.h"
#include "plan/step.h"

namespace headrace {

class MemoryTable;
namespace database {
class QueryTable;
}
namespace delta {
struct DataFile;
struct Snapshot;
}  // namespace delta

/// The hidden columns that CXL reads to learn where a row came from.
namespace source_column {
inline constexpr std::string_view kFile = "$source.file";  ///< As the pipeline spells it.
inline constexpr std::string_view kPath = "$source.path";  ///< As it was opened.
inline constexpr std::string_view kName = "$source.name";
inline constexpr std::string_view kRow = "$source.row";
}  // namespace source_column

/// Reads a Source's files, and checks every declared type and the declared order.
struct Read {
  /// Its one "file" is then `table`. Without that it can be planned, but not run.
  bool in_memory = false;
  std::shared_ptr<const MemoryTable> table;
  FileSelection selection;
  ReadOptions options;
  std::vector<Field> fields;  ///< One for each of `options.columns`.
  std::vector<Field> hidden;  ///< The hidden columns that it can make, told apart by name.
  /// Its range of `Plan::files`.
  std::size_t first_file = 0;
  std::size_t file_count = 0;
  /// If it reads a Delta table: that, and its entry for each of those files.
  std::shared_ptr<const delta::Snapshot> snapshot;
  std::vector<const delta::DataFile*> data_files;

  /// A column whose value is in the name of a `key=value` folder. It is made as `hidden` ones are.
  struct PartitionKey {
    Field field;
    std::vector<Value> values;  ///< One for each of the Read's files.
    ColumnSpec spec;            ///< For a file that has the column too.
  };
  std::vector<PartitionKey> partition_keys;
  /// Indexes of `Plan::files`, ascending: by their keys or statistics, no row of these can pass
  /// the filters. A file that `is_model` is here too.
  std::vector<std::size_t> skipped_files;

  std::vector<SortKey> declared_order;
  bool repair_unsorted = true;
  bool rejects_whole_file = false;
  /// The run fails if its files hold fewer rows, so none of them may be skipped.
  std::uint64_t min_rows = 0;
  /// Another Read takes the same files, for another branch.
  bool has_twin = false;

  /// Conditions that cannot fail. Other columns are built only for the rows that pass them all.
  std::vector<cxl::ExprPtr> filters;
  /// Drops rows whose `column` is none of the build keys of a later Join. It may let any pass.
  struct KeyFilter {
    StepId join = 0;
    std::size_t condition = 0;
    ColumnId column{};
    /// Joins on the way that report a second match. It applies only if their keys prove unique.
    std::vector<StepId> checking_joins = {};
  };
  std::vector<KeyFilter> key_filters;
  /// Stop after this many rows, having checked only those.
  std::optional<std::uint64_t> sample_rows;
  /// Set by `narrow`: the columns whose values are built, for the output, the filters or the order.
  ColumnSet built;
  /// For each of `fields`, whether the job as written computes with it. See `plan/lineage.h`.
  std::vector<bool> operands;

  /// `table`, if that is in a database.
  const database::QueryTable* query_table() const;
  /// The columns that the order and the filters need in every row.
  ColumnSet tested() const;
  /// The keys that are compared with a file's own column of their name. In a typed file, a column
  /// that is not built is not read.
  std::vector<const PartitionKey*> checked_keys() const;
  /// Their names in a file.
  std::vector<std::string> folder_keys() const;
};

}  // namespace headrace
