// What a Sink of a Delta table does once its rows are written.
#pragma once

#include "exec/execute.h"
#include "exec/table/table_plan.h"
#include "plan/increment/increment.h"
#include "plan/steps/write.h"

namespace headrace {

/// Raises if the table could not be written: that is better found before the work.
void check_delta_table(const Plan& plan, const Step& step, const RunOptions& options);

/// What a run says of a table that it leaves as it is.
RunResult::Table unchanged_table(const delta::Snapshot& table);

class TableCommit {
 public:
  TableCommit(const Plan& plan, const Step& step, const RunOptions& options);

  const Write& write() const { return write_; }
  /// The Publisher adds those that the Sink has written.
  std::vector<NewDataFile>& data_files() { return files_.all(); }
  /// Whether it records which files were read.
  bool has_ledger() const { return increment_ != nullptr; }

  /// Does all that can fail, but for the commit itself. A merge gets its working file. `file_rows`
  /// goes by `Plan::files`.
  void prepare(const ReadFile* changes, std::span<const std::uint64_t> file_rows);
  /// If another writer was first, it prepares again or raises.
  RunResult::Table publish();

 private:
  void hash_new_files(std::span<const std::uint64_t> file_rows);
  /// Returns false if the other writer has done this run's work.
  bool move_to_latest();
  bool is_loaded_by_twin(const delta::Snapshot& latest) const;
  delta::TableSchema evolved_schema() const;
  void merge(const delta::TableSchema& schema);
  void make_commit();
  void record_files(delta::Commit& commit) const;

  const Plan& plan_;
  const Write& write_;
  const TableWrite& sink_;
  const Increment* increment_;
  bool replaces_rows_;
  NewDataFiles files_;
  TableWork work_;

  std::shared_ptr<const delta::Snapshot> table_;
  InputFile changes_;
  /// For each feed, with its new files.
  std::vector<delta::Ledger> ledgers_;
  TableFiles removed_;
  /// Absent if there is nothing to commit.
  std::optional<delta::Commit> commit_;
};

}  // namespace headrace
