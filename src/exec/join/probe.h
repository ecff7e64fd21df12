// The table of a build side, and probing it with driver rows.
#pragma once

#include <atomic>
#include <cstddef>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "exec/batch_bytes.h"
#include "exec/join/join_index.h"
#include "exec/join/join_shape.h"
#include "exec/operator.h"
#include "exec/spill/batch_store.h"

namespace headrace {

/// Where the candidates of each row of a driver batch come from.
struct Searches {
  std::vector<SlotSearch> slots;
  std::vector<const JoinIndex*> indexes;
};

/// Build rows in memory, with their indexes: a whole build side, or one chunk of it. Threads may
/// share it.
class BuildTable {
 public:
  /// Takes the batches from `store`. Call it between stages.
  BuildTable(Run& run, const JoinShape& shape, BatchStore& store,
             std::span<const BatchStore::Ticket> batches);
  /// Only between stages can it be built on all workers.
  BuildTable(Run& run, const JoinShape& shape, std::vector<Batch> batches, bool between_stages);

  const Batch& rows() const { return rows_; }
  /// The memory that it holds, or can come to.
  std::size_t bytes() const;
  /// Sets the columns that leave with a pair, from these rows. `kNoRow` gives nulls.
  void set_matches(Batch& output, std::vector<Row> rows) const;
  /// The bytes that a row, or `kNoRow`, brings to the output. Short rows all count as the longest.
  std::size_t weight(Row row) const {
    return row < weights_.size() ? weights_[row] : short_weight_;
  }
  /// Whether a full batch of its rows can be too large.
  bool has_long_rows() const { return !weights_.empty(); }

  /// Whether the keys alone decide, and no driver row can have two matches.
  bool is_unique() const { return index_->is_unique() && shape_.pair_tests.empty(); }
  /// If it is unique: each driver row's match, or `kNoRow`.
  std::vector<Row> only_matches(const Batch& driver) const;
  Searches start_searches(const Batch& driver) const;

  /// Only for a Join that keeps unpaired build rows.
  void mark_paired(Row row) { paired_[row].store(true, std::memory_order_relaxed); }
  bool is_paired(Row row) const { return paired_[row].load(std::memory_order_relaxed); }
  /// The rows, counted in batches.
  std::size_t batches() const { return (rows_.size() + batch_rows_ - 1) / batch_rows_; }
  Batch batch(std::size_t index) const;
  /// Pushes the unpaired rows of one batch as rows of the output, with their positions.
  void give_unpaired(std::size_t batch, Receiver& next) const;

 private:
  std::vector<Row> match_of_each_row(const Batch& driver) const;
  Searches search_of_each_row(const Batch& driver) const;
  std::vector<Row> rows_in_doubt(const SideKeys& driver, std::size_t size) const;
  const JoinIndex& unguarded_index() const;

  const JoinShape& shape_;
  std::size_t batch_rows_;
  std::size_t batch_bytes_;
  Batch rows_;
  /// For a small table whose misses leave: the given columns, and then a row of nulls. With it,
  /// they leave as dictionaries.
  Batch with_miss_;
  std::vector<std::size_t> weights_;
  std::size_t short_weight_ = 0;
  SideKeys keys_;
  std::optional<JoinIndex> index_;
  std::vector<std::atomic<bool>> paired_;

  // Where a guarded key fails, on either side, the search goes by the other keys alone. It then
  // meets the failure just where a test of the conditions as written would.
  std::optional<JoinIndex> doubtful_index_;
  mutable std::once_flag unguarded_built_;
  mutable std::optional<JoinIndex> unguarded_index_;
};

/// Pairs one driver batch with one table. It pushes rows that each hold a `Join::Outcome`, for a
/// Reporter to act on, so that a spilled join can first bring them back into sequence.
///
/// A build side may be searched chunk by chunk. `seen` then carries, for each driver row, the count
/// of its matches so far, or `kRejected`.
class Probe {
 public:
  static constexpr Row kRejected = kNoRow;

  /// Whether `screen` must first have run over all chunks: a row that fails gives no match at all.
  static bool needs_screening(const JoinShape& shape) {
    return shape.can_fail && shape.join.rules.match != MatchRules::Match::First;
  }

  /// Sets the counts back for `match`, keeping the rejections.
  static void end_screening(std::span<Row> seen) {
    for (Row& count : seen) count = count == kRejected ? kRejected : 0;
  }

  Probe(const JoinShape& shape, BuildTable& table, const Batch& driver, Worker& worker,
        Receiver& next);

  /// For a table that holds the whole build side.
  void run();
  /// Gives only the rows that fail.
  void screen(std::span<Row> seen);
  /// With `is_last`, a row that has still seen no match is a miss.
  void match(std::span<Row> seen, bool is_last);

 private:
  using Outcome = Join::Outcome;
  /// What a search for few matches found for one driver row.
  struct Found {
    Row first = kNoRow;
    Row second = kNoRow;
    Row failed = kNoRow;
  };

  void match_unique();
  void match_all(std::span<Row> seen, bool gives_misses);
  std::vector<Found> search(std::span<Row> seen);

  void add_candidates(Searches& searches, Row row, std::size_t most);
  /// Calls `visit(driver row, build row, failed)` for each candidate that passes or fails.
  template <class Visit>
  void test_candidates(const Visit& visit);

  template <class Visit>
  void test_pairs(Rows drivers, Rows builds, const Visit& visit) const;

  void give(Row driver, Row build, Outcome outcome);
  void flush();
  /// Cuts pairs into batches by their bytes. If `drivers` is empty, no driver row repeats.
  std::vector<RowRange> cut(Rows drivers, Rows builds);
  void push(Batch output, Rows drivers, std::vector<Row> builds, Column outcomes);
  void push_part(Batch output, std::vector<Row> build, Column outcomes);

  const JoinShape& shape_;
  BuildTable& table_;
  const Batch& driver_;
  Worker& worker_;
  Receiver& next_;
  std::size_t batch_rows_;
  std::vector<std::size_t> driver_weights_;  // Empty until they are needed.

  std::vector<Row> candidate_drivers_;
  std::vector<Row> candidate_builds_;
  std::size_t candidates_ = 0;

  std::vector<Row> drivers_;
  std::vector<Row> builds_;
  std::vector<Outcome> outcomes_;
};

}  // namespace headrace
