// What the methods of an Aggregate share: how groups start, and how they become rows.
#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "exec/aggregate/bag.h"
#include "exec/aggregate/totals.h"
#include "exec/run.h"
#include "exec/worker.h"

namespace headrace {

/// What a batch holds beside the keys.
enum class Content : std::uint8_t {
  Rows,    ///< The totals' arguments.
  States,  ///< Their saved states, a row for each group or part of one.
};

/// Thread-safe.
class Grouping {
 public:
  /// With `first_positions`, results also hold the position of each group's first row.
  Grouping(Run& run, const Step& step, bool first_positions = false);

  Run& run() const { return run_; }
  const Aggregate& aggregate() const { return aggregate_; }
  MemoryAccount& account() const { return run_.memory(step_); }
  BatchStore& store() { return store_; }
  Content input() const {
    return aggregate_.takes == Aggregate::Takes::States ? Content::States : Content::Rows;
  }
  bool gives_states() const { return aggregate_.gives == Aggregate::Gives::States; }

  Totals make_totals() const { return {totals_, aggregate_.position.id, &space_}; }
  /// The most rows to total at once, if each may start a group.
  std::size_t max_rows() const { return max_rows_; }
  /// For each batch of the input: leaves only the columns that are read, and adds the positions if
  /// a total needs them.
  void prepare(Batch& rows, Numbering& numbering, const Worker& worker);

  /// Once the input has ended: empty states for the groups that exist even without rows.
  std::optional<Batch> groups_without_rows() const;

  /// Adds to `keys` the results of the groups from `first`.
  Batch finish(Batch keys, Totals& totals, std::size_t first) const;
  /// Rejects the finished groups that failed, and pushes the rest.
  void give_out(Batch results, Worker& worker, Receiver& next) const;

 private:
  [[nodiscard]] Diagnostic too_large(const Batch& results, const RowFailure& failure) const;

  Run& run_;
  const Step& step_;
  const Aggregate& aggregate_;
  std::vector<Total> totals_;
  ColumnSet inputs_;
  BatchStore store_;
  ValueSpace space_;
  Reservation work_space_;
  std::size_t max_rows_ = 0;
  std::atomic<bool> has_rows_ = false;
};

/// Totals rows whose groups are neighbours.
std::unique_ptr<Operator> make_group_stream(Grouping& grouping);

}  // namespace headrace
