// Sizing batches by their bytes. A Source cuts its batches from a bounded piece of a file, and most
// steps leave them about as large. A step that repeats values or adds many columns cuts them again.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "column/batch.h"
#include "exec/operator.h"

namespace headrace {

class Run;

/// Rows `first` to `first + count - 1`.
struct RowRange {
  std::size_t first;
  std::size_t count;
};

/// About the most that a batch should hold, unless it is a single row.
std::size_t batch_bytes(const Run& run);

// For rows of one size.

/// The bytes that a row takes in the columns `ids`, apart from its text, arrays and maps.
std::size_t slot_bytes(const ColumnSet& ids, const ColumnCatalog& columns);
/// At least 1.
std::size_t rows_that_fit(const Run& run, std::size_t row_bytes);

/// Calls `use` with the batch, or in turn with slices of it that have at most `max_rows`.
template <class AnyBatch, class Use>
void in_slices(AnyBatch&& batch, std::size_t max_rows, const Use& use) {
  if (batch.size() <= max_rows) return use(std::forward<AnyBatch>(batch));
  for (std::size_t first = 0; first < batch.size(); first += max_rows) {
    use(batch.slice(first, std::min(max_rows, batch.size() - first)));
  }
}

/// Pushes the rows, if there are any, as batches of at most `Run::batch_rows`.
void push_in_batches(const Batch& rows, const Run& run, Receiver& next);

// For rows that differ. A row's weight is the bytes of a copy of it. A value that rows share counts
// for each of them, as a Sink or a sort will copy it for each.

std::vector<std::size_t> row_weights(const Batch& rows, const ColumnSet& ids);
/// The weight of the column's heaviest value.
std::size_t max_weight(const Column& column);
/// Ranges that cover all rows. Each is a single row, or weighs at most `max_bytes`.
std::vector<RowRange> cut_by_weight(std::span<const std::size_t> weights, std::size_t max_bytes);
/// Pushes the rows as batches of at most `batch_bytes`.
void push_by_weight(const Batch& rows, std::span<const std::size_t> weights, const Worker& worker,
                    Receiver& next);

}  // namespace headrace
