#include "exec/join/join_index.h"

#include <algorithm>

namespace headrace {
namespace {

constexpr std::size_t kPrefetchDistance = 16;

std::vector<Column> pick(const SideKeys& keys, std::span<const std::size_t> places) {
  std::vector<Column> picked;
  picked.reserve(places.size());
  for (const std::size_t place : places) picked.push_back(keys.values[place]);
  return picked;
}

void prefetch_ahead(const std::vector<Row>& table, Rows groups, std::size_t row) {
  if (row + kPrefetchDistance >= groups.size()) return;
  const Row group = groups[row + kPrefetchDistance];
  if (group != kNoRow) __builtin_prefetch(&table[group]);
}

}  // namespace

JoinIndex::JoinIndex(const JoinShape& shape, const JoinKeys& keys, const SideKeys& build, Rows rows,
                     Run* run) {
  for (std::size_t place = 0; place < shape.keys.size(); ++place) {
    if (!std::ranges::contains(keys, shape.keys[place])) continue;
    (shape.keys[place]->role == JoinCondition::Role::Bound ? bounds_ : equalities_)
        .push_back(place);
  }
  std::vector<Column> values = pick(build, equalities_);
  for (Column& column : values) {
    if (column.size() != rows.size()) column = take(column, rows);
  }
  std::vector<Row> groups(rows.size());
  groups_.emplace(values, groups, run);
  is_unique_ = bounds_.empty() && try_unique(groups, rows);
  if (is_unique_) return;

  starts_ = fill_slots(groups, rows);
  if (bounds_.empty()) return;
  std::vector<RangeIndex::Bound> bounds;
  bounds.reserve(bounds_.size());
  for (const std::size_t place : bounds_) {
    bounds.push_back({shape.keys[place]->op, take(build.values[place], slots_)});
  }
  ranges_.emplace(std::move(bounds), starts_, run);
}

bool JoinIndex::try_unique(Rows groups, Rows rows) {
  if (groups_->size() < rows.size()) return false;
  slots_.assign(groups_->size(), kNoRow);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    prefetch_ahead(slots_, groups, i);
    if (std::exchange(slots_[groups[i]], rows[i]) != kNoRow) return false;
  }
  return true;
}

/// A counting sort. Returns where each group starts.
std::vector<Row> JoinIndex::fill_slots(Rows groups, Rows rows) {
  std::vector<Row> starts(groups_->size() + 1);
  for (const Row group : groups) ++starts[group];
  for (std::size_t group = 1; group < starts.size(); ++group) starts[group] += starts[group - 1];
  slots_.resize(rows.size());
  for (std::size_t i = rows.size(); i-- > 0;) slots_[--starts[groups[i]]] = rows[i];
  return starts;
}

std::vector<Row> JoinIndex::only_candidates(const SideKeys& driver, std::size_t size) const {
  std::vector<Row> found(size);
  groups_->find(pick(driver, equalities_), found);
  for (std::size_t row = 0; row < size; ++row) {
    prefetch_ahead(slots_, found, row);
    if (found[row] != kNoRow) found[row] = slots_[found[row]];
  }
  return found;
}

std::vector<SlotSearch> JoinIndex::start_searches(const SideKeys& driver, std::size_t size) const {
  std::vector<Row> groups(size);
  groups_->find(pick(driver, equalities_), groups);
  std::vector<SlotSearch> searches(size);
  for (std::size_t row = 0; row < size; ++row) {
    prefetch_ahead(is_unique_ ? slots_ : starts_, groups, row);
    const Row group = groups[row];
    if (group == kNoRow) continue;
    if (!is_unique_) {
      searches[row] = {starts_[group], starts_[group], starts_[group + 1]};
    } else if (slots_[group] != kNoRow) {
      searches[row] = {group, group, group + 1};
    }
  }
  if (ranges_) ranges_->aim(pick(driver, bounds_), searches);
  return searches;
}

std::size_t JoinIndex::next(SlotSearch& search, std::span<Row> rows) const {
  if (ranges_) {
    const std::size_t count = ranges_->next(search, rows);
    for (Row& slot : rows.first(count)) slot = slots_[slot];
    return count;
  }
  const std::size_t count = std::min<std::size_t>(rows.size(), search.end - search.next);
  for (Row& row : rows.first(count)) row = slots_[search.next++];
  return count;
}

}  // namespace headrace
