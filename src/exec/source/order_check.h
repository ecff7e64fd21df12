// Verifying a file's declared order while its pieces are read in parallel. Each piece checks its
// own rows and leaves its first and last key, so no thread waits for a neighbour.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "column/batch.h"

namespace headrace {

struct KeyedRow {
  std::uint64_t number = 0;  ///< In its file.
  std::vector<Value> key;
};

/// Neighbours of which the second should come first.
struct Inversion {
  KeyedRow before;
  KeyedRow after;
};

/// What is known of a run of consecutive rows.
struct OrderSummary {
  /// `batch` holds the key columns, and the rows' numbers as the Int column `numbers`. It is told
  /// where each key changes.
  static OrderSummary of(Batch& batch, ColumnId numbers, std::span<const SortKey> keys);
  /// Adds the rows that follow.
  void append(OrderSummary next, std::span<const SortKey> keys);

  std::optional<KeyedRow> first;
  std::optional<KeyedRow> last;
  /// The first, if there is any.
  std::optional<Inversion> inversion;
  /// False if reading ended early, so that rows after `last` were not seen.
  bool whole = true;
};

/// Joins the summaries of a file's pieces, which come in any sequence. Thread-safe.
class FileOrder {
 public:
  /// Forgets an earlier reading.
  void start();
  /// Pieces count from 0.
  void add(std::size_t piece, OrderSummary summary, std::span<const SortKey> keys);
  void end(std::size_t pieces);

  /// The file's first inversion, once all pieces up to it have come.
  std::optional<Inversion> inversion() const;
  /// Whether the file is known to be sorted, or its first inversion is known.
  bool is_settled() const;
  /// Of the pieces that have come in sequence. It is `whole` only if those are all.
  OrderSummary summary() const;
  /// Whether further pieces could add anything.
  bool wants_more() const;

 private:
  mutable std::mutex mutex_;
  OrderSummary joined_;
  std::size_t joined_pieces_ = 0;
  std::optional<std::size_t> pieces_;
  std::map<std::size_t, OrderSummary> waiting_;
};

}  // namespace headrace
