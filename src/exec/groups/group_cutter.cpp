#include "exec/groups/group_cutter.h"

#include <utility>

#include "exec/hash/key_table.h"

namespace headrace {
namespace {

/// Gives each row the ordinal `first` plus its offset.
void set_ordinals(Batch& rows, std::uint64_t first, std::vector<Row> offsets) {
  Batch placed;
  placed.set_ordinals(first);
  placed = placed.select(std::move(offsets));
  for (const ColumnId id : rows.ids()) placed.set_from(id, rows, id);
  rows = std::move(placed);
}

std::vector<std::uint64_t> first_ordinals(std::span<const Batch> batches, Rows ends) {
  std::vector<std::uint64_t> ordinals;
  ordinals.reserve(ends.size());
  Row first = 0;
  std::size_t passed = 0;
  for (const Row end : ends) {
    for (; first - passed >= batches.front().size(); batches = batches.subspan(1)) {
      passed += batches.front().size();
    }
    ordinals.push_back(batches.front().ordinal(static_cast<Row>(first - passed)));
    first = end;
  }
  return ordinals;
}

}  // namespace

void StoredGroup::place(Batch& part, std::uint64_t given) const {
  if (closed_at) {
    set_ordinals(part, *closed_at, std::vector<Row>(part.size()));
  } else {
    part.set_ordinals(given);
  }
}

Groups find_groups(std::span<const Batch> batches, std::span<const ColumnId> keys) {
  if (batches.empty()) return {};
  Groups groups{batches.size() == 1 ? batches.front() : concat(batches)};
  const auto size = static_cast<Row>(groups.rows.size());
  if (!keys.empty()) {
    std::vector<std::uint8_t> starts(size);
    mark_key_changes(groups.rows.columns(keys), starts);
    for (Row row = 1; row < size; ++row) {
      if (starts[row] != 0) groups.ends.push_back(row);
    }
  }
  groups.ends.push_back(size);
  groups.ordinals = first_ordinals(batches, groups.ends);
  return groups;
}

GroupCutter::GroupCutter(BatchStore& store, std::span<const ColumnId> keys) : store_(store) {
  for (const ColumnId key : keys) keys_.push_back({key});
}

GroupCutter::Cut GroupCutter::add(const Groups& next) {
  Rows ends = next.ends;
  Row first = 0;
  if (!ends.empty() && open_.rows > 0 &&
      std::is_eq(compare_rows(open_key_, 0, next.rows, 0, keys_))) {
    first = ends.front();
    extend(next.rows.slice(0, first));
    ends = ends.subspan(1);
  }
  if (ends.empty()) return {};

  const auto ordinals = std::span(next.ordinals).last(ends.size());
  Cut cut{.closed = take_open()};
  cut.closed.closed_at = ordinals.front();
  std::vector<Row> offsets;
  for (std::size_t group = 0; group + 1 < ends.size(); ++group) {
    cut.whole.ends.push_back(ends[group] - first);
    offsets.resize(ends[group] - first, static_cast<Row>(ordinals[group + 1] - ordinals.front()));
  }
  const auto last = static_cast<Row>(first + offsets.size());
  cut.whole.rows = next.rows.slice(first, last - first);
  set_ordinals(cut.whole.rows, ordinals.front(), std::move(offsets));
  extend(next.rows.slice(last, ends.back() - last));
  open_key_ = next.rows.slice(last, 1).compacted();
  return cut;
}

void GroupCutter::extend(const Batch& rows) {
  const BatchStore::Ticket part = open_.parts.emplace_back(store_.put(rows));
  open_.rows += part.rows;
  open_.bytes += part.bytes;
}

StoredGroup GroupCutter::take_open() { return std::exchange(open_, {}); }

}  // namespace headrace
