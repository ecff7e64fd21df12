#include "exec/groups/open_group.h"

#include <algorithm>
#include <functional>

#include "exec/hash/coded_keys.h"
#include "exec/hash/key_table.h"

namespace headrace {

namespace {

std::vector<Row> bounds_at(std::span<const std::uint8_t> starts) {
  const std::size_t rows = starts.size();
  std::vector<Row> bounds(rows + 1);
  std::size_t count = 0;
  for (Row row = 0; row < rows; ++row) {
    bounds[count] = row;
    count += starts[row];
  }
  bounds[count] = static_cast<Row>(rows);
  bounds.resize(count + 1);
  return bounds;
}

}  // namespace

std::vector<Row> group_bounds(std::span<const Column> keys, std::size_t rows) {
  if (keys.empty()) return {0, static_cast<Row>(rows)};
  std::vector<std::uint8_t> starts(rows);
  mark_key_changes(keys, starts);
  return bounds_at(starts);
}

GroupKey::GroupKey(std::span<const ColumnId> columns) : columns_(columns.begin(), columns.end()) {
  for (const ColumnId id : columns) comparison_.push_back({id});
}

std::vector<Row> GroupKey::bounds(const Batch& rows) const {
  // The check of a Source's order may have compared the keys already.
  const auto is_compared = [&](ColumnId id) { return rows.changes(id) != nullptr; };
  if (!columns_.empty() && std::ranges::all_of(columns_, is_compared)) {
    std::vector<std::uint8_t> starts(rows.size());
    for (const ColumnId id : columns_)
      std::ranges::transform(starts, *rows.changes(id), starts.begin(), std::bit_or());
    return bounds_at(starts);
  }
  const std::optional<CodedKeys> coded = CodedKeys::of(rows, columns_);
  if (!coded) return group_bounds(rows.columns(columns_), rows.size());
  // The key can change only where the codes do.
  std::vector<Row> changes = {0};
  const Rows codes = coded->codes();
  for (Row row = 1; row < codes.size(); ++row) {
    if (codes[row] != codes[row - 1]) changes.push_back(row);
  }
  const Batch candidates = rows.select(changes);
  std::vector<Row> bounds = group_bounds(candidates.columns(columns_), changes.size());
  changes.push_back(static_cast<Row>(rows.size()));
  for (Row& bound : bounds) bound = changes[bound];
  return bounds;
}

bool GroupKey::continues(const Batch& earlier, const Batch& later) const {
  // Reading from slices spares gathering whole columns.
  return std::is_eq(
      compare_rows(earlier.slice(earlier.size() - 1, 1), 0, later.slice(0, 1), 0, comparison_));
}

Batch GroupKey::of_last_row(const Batch& rows) const {
  Batch last = rows.slice(rows.size() - 1, 1);
  last.keep(ColumnSet(columns_));
  return last.compacted();
}

}  // namespace headrace
