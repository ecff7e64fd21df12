#pragma once

#include <atomic>
#include <cstddef>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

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

  const Batch& rows() const { return rows_; }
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
  /// The rows, counted in batches.
  std::size_t batches() const { return (rows_.size() + batch_rows_ - 1) / batch_rows_; }
  /// Pushes the unpaired rows of one batch as rows of the output, with their positions.
  void give_unpaired(std::size_t batch, Receiver& next) const;

 private:
  std::vector<Row> rows_in_doubt(const SideKeys& driver, std::size_t size) const;
  const JoinIndex& unguarded_index() const;

  const JoinShape& shape_;
  std::size_t batch_rows_;
  std::size_t batch_bytes_;
  Batch rows_;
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

}  // namespace headrace
