#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "exec/batch_bytes.h"
#include "exec/join/build_table.h"
#include "exec/operator.h"

namespace headrace {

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
