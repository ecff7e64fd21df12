#include "exec/groups/group_cutter.h"

#include <utility>

#include "exec/hash/key_table.h"

namespace headrace {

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

  Cut cut{.closed = take_open()};
  for (const Row end : ends.first(ends.size() - 1)) cut.whole.ends.push_back(end - first);
  const Row last = first + (cut.whole.ends.empty() ? 0 : cut.whole.ends.back());
  cut.whole.rows = next.rows.slice(first, last - first);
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
