// How a vector kernel reports rows that it could not compute, while it goes on with the rest.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/span.h"
#include "column/column.h"

namespace headrace {

struct RowFailure {
  Row row = 0;
  std::string message = {};
  std::string field = {};  ///< The column that was being read or written, if any.
  std::string value = {};  ///< The value at fault, as text, unescaped.
  Span span = {};          ///< The expression or declaration that failed.
  /// The dead-letter category, where it is not the step's usual one. Must be a literal.
  std::string_view category = {};
  std::string route = {};  ///< The Route branch whose condition failed.
};

/// The failed rows of one batch. A kernel still writes some valid value for each of them.
class RowFailures {
 public:
  /// A row's first failure stands; later ones are ignored.
  void add(RowFailure failure);
  /// Adds the failures of `batch.select(rows)` to those of `batch`.
  void add_selected(RowFailures selected, Rows rows);

  bool empty() const { return failures_.empty(); }
  std::size_t size() const { return failures_.size(); }
  bool has(Row row) const { return row < failed_.size() && failed_[row] != 0; }
  /// In the sequence in which they were added.
  std::span<RowFailure> all() { return failures_; }
  std::span<const RowFailure> all() const { return failures_; }
  /// The rows below `size` that did not fail.
  std::vector<Row> survivors(std::size_t size) const;

 private:
  std::vector<RowFailure> failures_;
  std::vector<std::uint8_t> failed_;
};

}  // namespace headrace
