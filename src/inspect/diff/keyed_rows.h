// Reading and comparing the rows that `StoredFiles` gives.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "inspect/diff/stored_files.h"

namespace headrace::comparison {

inline bool is_close(double a, double b, double tolerance) {
  return std::abs(a - b) <= tolerance * std::max(std::abs(a), std::abs(b));
}

/// A borrowed row, as `StoredFiles::values_of` takes it.
struct RowCells {
  std::string_view encoded;
  std::span<const double> numbers;
};

/// Rising indexes of `DiffResult::columns`.
std::vector<std::size_t> differing_columns(const StoredFiles& files, RowCells a, RowCells b,
                                           double tolerance);

/// One row of a keyed batch at a time.
class KeyedRows {
 public:
  KeyedRows() = default;
  KeyedRows(const Batch& batch, std::size_t numbers)
      : batch_(batch.compacted()), keys_(batch_[kKey].values<Text>()), numbers_(numbers) {
    for (std::size_t i = 0; i < numbers; ++i)
      columns_.push_back(batch_[number_column(i)].values<double>());
  }

  /// Moves to the next row, or at first to the first.
  bool next() {
    if (next_ == keys_.size()) return false;
    for (std::size_t i = 0; i < numbers_.size(); ++i) numbers_[i] = columns_[i][next_];
    ++next_;
    return true;
  }
  Text key() const { return keys_[next_ - 1]; }
  std::span<const double> numbers() const { return numbers_; }
  RowCells cells() const { return {key(), numbers()}; }
  std::uint64_t whole(ColumnId id) const { return batch_[id].values<std::int64_t>()[next_ - 1]; }

 private:
  Batch batch_;
  std::span<const Text> keys_;
  std::vector<std::span<const double>> columns_;
  std::vector<double> numbers_;
  std::size_t next_ = 0;
};

}  // namespace headrace::comparison
