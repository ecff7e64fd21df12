// The splits into which the Sources' files are cut, and what the tasks have found out about each.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "cluster/job.h"
#include "exec/source/findings.h"

namespace headrace {
struct Read;
}

namespace headrace::cluster {

class Inputs {
 public:
  /// Looks at a few bytes around each cut, and reads no row.
  explicit Inputs(const PlannedJob& planned);

  /// The tasks of a stage with a Source, at least one, with their `stage`, `slot` and `splits`.
  std::vector<Task> tasks(StageId stage) const;
  Task task_with_all_splits() const;
  /// The tasks that would tell what is still unknown of the files' rows, or of their order.
  std::vector<Task> tasks_to_count() const;
  std::vector<Task> tasks_to_verify() const;

  /// Takes the results of the first of the tasks. Returns false if a seam turned out to lie within
  /// a row: then its two splits have become one, and the results count for nothing.
  bool record(std::span<const Task> tasks, std::span<const TaskResult> results);

  /// Once all rows are counted: from now on, tasks get the true numbers of their rows.
  void number_exactly() { is_exact_ = true; }
  /// It covers the splits that follow only splits whose rows have been counted.
  Renumbering renumbering() const;
  std::vector<FileCounts> counts() const;

  /// Whether a file that is not being repaired has been seen to be out of order.
  bool has_new_inversion() const;
  /// As `SourceFindings::plan_repairs`, once all is verified. One task reads all of such a file.
  bool plan_repairs();
  std::vector<Diagnostic> repairs() const { return findings_.repairs(); }

 private:
  struct Cut {
    FileSplit split;
    std::size_t task = 0;
    FileCounts counts = {};
    std::optional<std::uint64_t> row_numbers = {};
    /// Set once it is verified, as far as it can be read.
    std::optional<OrderSummary> order = {};
  };

  const Read& read_of(StageId stage) const;
  void cut(StageId stage);
  void join_with_next(std::size_t file, std::size_t index);
  std::optional<Inversion> inversion(const Read& read, std::size_t file) const;
  template <class Wanted>
  std::vector<Task> tasks_with(Task::Kind kind, const Wanted& wanted) const;

  const PlannedJob& planned_;
  std::vector<StageId> stages_;
  /// By `Plan::files`.
  std::vector<std::vector<Cut>> files_;
  std::vector<bool> repaired_;
  SourceFindings findings_;
  bool is_exact_ = false;
};

}  // namespace headrace::cluster
