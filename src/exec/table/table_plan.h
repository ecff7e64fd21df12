// A job of the engine's own over a table's files, as for a merge. It is planned and run as any
// other, and so keeps to the memory limit.
#pragma once

#include "exec/table/data_files.h"
#include "plan/bind/binder.h"
#include "plan/builder/join_builder.h"

namespace headrace {

class Batch;

using TableFiles = std::vector<const delta::DataFile*>;

/// What the plans of one commit share.
struct TableWork {
  /// For messages.
  Name name;
  std::string run_id;
  RunOptions running;
  WriteOptions writing;
  NewDataFiles& files;
  /// The last that was used in the names of files.
  unsigned series = 0;
};

/// Puts the files of each partition together, and keeps their sequence there. Returns for each
/// file whether it is the first of its partition.
std::vector<bool> group_by_partition(const delta::Snapshot& table, TableFiles& files);

class TablePlan {
 public:
  /// The hidden Int column that `read` gives.
  static constexpr std::string_view kBin = "$bin";

  explicit TablePlan(TableWork& work);

  /// `bins` has a number for each file. By default that is the file's place.
  Relation read(const std::shared_ptr<const delta::Snapshot>& table, const TableFiles& files,
                std::vector<Value> bins = {});
  Relation read(const InputFile& file);
  /// Starts a node, for more steps.
  const Binder& next(NodeKind kind = NodeKind::Transform);

  // Each of these ends the plan, and runs it.

  /// Shows `take` those columns of each batch, one at a time and in row sequence.
  void show(const Relation& rows, ColumnSet columns, const std::function<void(const Batch&)>& take);
  /// Writes new rows to data files: those columns of `schema` that they have.
  void write(Relation rows, const std::string& root, const delta::TableSchema& schema,
             SplitSettings split);
  /// Writes one data file for each bin. The rows are those of files that are grouped by partition.
  void rewrite(const Relation& rows, const delta::Snapshot& table);

 private:
  Write write_of(const Relation& rows, const std::string& root, const delta::TableSchema& schema,
                 SplitSettings split);
  void run();

  TableWork& work_;
  Plan plan_;
  PlanOptions options_;
  Binder::Constants constants_;
  std::deque<Binder> binders_;
};

}  // namespace headrace
