#include "exec/groups/group_cutter.h"

#include <utility>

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

void StoredGroup::append(BatchStore::Ticket part) {
  parts.push_back(part);
  rows += part.rows;
  bytes += part.bytes;
}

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
  groups.ends = group_bounds(groups.rows.columns(keys), groups.rows.size());
  groups.ends.erase(groups.ends.begin());
  groups.ordinals = first_ordinals(batches, groups.ends);
  return groups;
}

GroupCutter::Cut GroupCutter::prepare(Groups groups) const {
  if (groups.ends.empty()) return {};
  const Row first = groups.ends.size() > 1 ? groups.ends.end()[-2] : 0;
  const BatchStore::Ticket last = store_.put(groups.rows.slice(first, groups.ends.back() - first));
  return {std::move(groups), last};
}

void GroupCutter::carry(Cut& cut) {
  const std::size_t count = cut.groups.ends.size();
  OpenGroup<StoredGroup>::Group closed;
  cut.whole =
      open_.carry({&cut.groups.rows, 1}, count, closed, [&](StoredGroup& open, std::size_t i) {
        // A first group that ends here is stored by `complete`.
        if (i + 1 == count) open.append(*cut.last);
      });
  cut.closed = std::move(closed.state);
}

Groups GroupCutter::complete(Cut& cut) const {
  const auto [rows, ends, ordinals] = std::exchange(cut.groups, {});
  const auto [first_group, count] = cut.whole;
  if (first_group == ends.size()) return {};
  const Row first = first_group > 0 ? ends.front() : 0;
  if (first > 0) cut.closed.append(store_.put(rows.slice(0, first)));
  cut.closed.closed_at = ordinals[first_group];

  Groups whole;
  std::vector<Row> offsets;
  for (std::size_t group = first_group; group < first_group + count; ++group) {
    whole.ends.push_back(ends[group] - first);
    offsets.resize(whole.ends.back(),
                   static_cast<Row>(ordinals[group + 1] - ordinals[first_group]));
  }
  whole.rows = rows.slice(first, offsets.size());
  set_ordinals(whole.rows, ordinals[first_group], std::move(offsets));
  return whole;
}

Groups GroupCutter::load(const StoredGroup& group) const {
  std::vector<Batch> parts;
  parts.reserve(group.parts.size());
  for (const BatchStore::Ticket part : group.parts) parts.push_back(store_.take(part));
  Groups whole = find_groups(parts, {});
  group.place(whole.rows, 0);
  return whole;
}

}  // namespace headrace
