#include "column/row_failures.h"

#include <utility>

namespace headrace {

void RowFailures::add(RowFailure failure) {
  if (has(failure.row)) return;
  if (failed_.size() <= failure.row) failed_.resize(std::size_t{failure.row} + 1);
  failed_[failure.row] = 1;
  failures_.push_back(std::move(failure));
}

void RowFailures::add_selected(RowFailures selected, Rows rows) {
  for (RowFailure& failure : selected.failures_) {
    failure.row = rows[failure.row];
    add(std::move(failure));
  }
}

std::vector<Row> RowFailures::survivors(std::size_t size) const {
  std::vector<Row> rows;
  rows.reserve(size);
  for (Row row = 0; row < size; ++row) {
    if (!has(row)) rows.push_back(row);
  }
  return rows;
}

}  // namespace headrace
