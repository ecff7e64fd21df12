// The steps by which rows leave a plan.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "database/settings.h"
#include "delta/evolution.h"
#include "format/writer.h"
#include "plan/settings.h"
#include "plan/step.h"
#include "plan/table_settings.h"

namespace headrace {

class Operator;
class Run;

/// What a Sink commits to a Delta table.
struct TableWrite {
  /// A merge's working file has this Bool column if it can delete.
  static constexpr std::string_view kDeletes = "$deletes";

  /// It has the version -1 if there is no table.
  std::shared_ptr<const delta::Snapshot> snapshot;
  /// Its names are spelt as in `columns`.
  DeltaTarget target;
  /// The declared ones, named and typed as the table has them, with the partition columns.
  std::vector<Member> columns = {};
  std::vector<std::string> partition_columns = {};
  // For its data files.
  WriteOptions options = {};
  SplitSettings split = {};

  bool merges() const { return target.mode == DeltaTarget::Mode::Merge; }
  /// Whether the table gets the job's columns, whatever it had.
  bool replaces_schema() const {
    return target.mode == DeltaTarget::Mode::Create ||
           target.on_schema_change == DeltaTarget::OnSchemaChange::Replace;
  }
  /// As far as the plan knows it: undeclared columns may follow.
  delta::Evolution evolution() const {
    return {columns, partition_columns,
            target.on_schema_change != DeltaTarget::OnSchemaChange::Error, replaces_schema(),
            /*may_lack_columns=*/true};
  }
};

/// Writes rows to a Sink's files, and passes on those that it wrote.
struct Write {
  /// Where one written column gets its values.
  struct Source {
    std::optional<ColumnId> id;
    Name undeclared = {};           ///< Without an id, the undeclared column that it shows.
    std::optional<int> scale = {};  ///< Decimals are rounded to this.
    /// What the Sink's `schema` says of it, if that takes a look at each value.
    std::optional<ColumnSpec> declared = {};
    bool is_mapped = true;  ///< Otherwise only the Sink's `schema` names the undeclared column.
    /// As the plan has it. In a file with a schema it becomes the request's.
    Type type = {};
    /// What a Delta table or a merge asks of it.
    delta::NullRule nulls = {};
  };
  /// One file, or with `split`, one series of parts.
  struct Destination {
    std::string path;  ///< Resolved.
    /// Whether it is written even if no row comes to it.
    bool always = true;
  };

  WriteRequest request;
  std::vector<Source> sources;  ///< One for each name of the request.
  /// The undeclared columns, if they are written.
  std::optional<ColumnId> extras;
  /// The Reads that those come from.
  std::vector<StepId> extras_from;
  /// The names that `mapping` gives, which an undeclared column may turn out to have too.
  std::vector<Name> new_names;
  /// The names in `exclude` that only an undeclared column can have.
  std::vector<Name> undeclared_exclusions;
  /// The input's fields that `mapping` does not read, one of which a misspelt item may mean.
  std::vector<std::string> unmapped_fields;
  /// Set if the format may refuse a value, so that the message can name its row.
  std::optional<ColumnId> origin;

  Name path;         ///< As written.
  std::string root;  ///< The folder that holds all destinations, resolved.
  std::vector<Destination> destinations;
  /// If each input file has a destination: the column that tells the file, and by `Plan::files`,
  /// each one's destination.
  std::optional<ColumnId> file;
  std::vector<std::uint32_t> destination_of_file;

  /// If any, rows arrive sorted by these, and the one destination is not written: it names the file
  /// that each `key=value` folder under `root` gets.
  std::vector<Field> partition_keys;

  std::optional<SplitSettings> split;
  std::optional<ColumnId> group_key;
  bool any_row_order = false;
  IfExists if_exists = IfExists::Overwrite;
  int unique_suffix_width = 0;
  /// Set if other Sinks may write sections of the same files. It is its node, by which those stand.
  std::optional<std::size_t> section;

  /// With this, the one destination is no path but the table's name. Its rows are staged in a
  /// working file, and loaded when the run publishes.
  std::optional<database::Target> database;

  /// With this, its rows are committed to a Delta table. A merge stages them as for a database.
  std::optional<TableWrite> table;
  /// Its files are new data files of the table at `root`, which only a commit makes visible.
  bool writes_data_files = false;
  /// The rows of each partition are neighbours, though no order shows that.
  bool is_grouped_by_files = false;

  /// Whether its rows go to a working file, from which the Publisher takes them.
  bool stages_rows() const { return database || (table && table->merges()); }
  bool can_fail() const;
};

/// Hands rows to the caller, in place of a Sink's files. The caller brings the operator, which is
/// made anew each time the run starts again.
struct Demand {
  /// What it takes from each input.
  std::vector<ColumnSet> columns;
  std::function<std::unique_ptr<Operator>(Run&, const Step&)> make_operator;
  /// Whether the operator keeps rows, and so needs a share of the memory limit.
  bool takes_memory = true;
};

}  // namespace headrace
