#include "exec/join/join_index.h"

#include <algorithm>
#include <ranges>

#include "exec/hash/partitioner.h"
#include "exec/run.h"

namespace headrace {
namespace {

constexpr std::size_t kShards = 16;
/// Below this, one table is built so soon that shards would only slow the look-ups.
constexpr std::size_t kShardedRows = std::size_t{1} << 17;
constexpr std::size_t kBlockRows = std::size_t{1} << 14;

constexpr std::uint64_t kRankedBits = 32;
constexpr std::size_t kPrefetchDistance = 16;

/// As `std::popcount`, which is a call unless the build may assume the instruction.
Row count_bits(std::uint32_t bits) {
  bits -= (bits >> 1) & 0x5555'5555;
  bits = (bits & 0x3333'3333) + ((bits >> 2) & 0x3333'3333);
  return (((bits + (bits >> 4)) & 0x0F0F'0F0F) * 0x0101'0101) >> 24;
}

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

void parallel_for(Run* run, std::size_t count, const std::function<void(std::size_t)>& work) {
  if (run != nullptr && count > 1) {
    run->parallel(count, [&](std::size_t index, Worker&) { work(index); });
    return;
  }
  for (std::size_t index = 0; index < count; ++index) work(index);
}

KeyGroups::KeyGroups(std::span<const Column> keys, std::span<Row> groups, Run* run) {
  if (keys.empty()) {
    std::ranges::fill(groups, 0);
    return;
  }
  if (try_dense(keys, groups)) return;
  const auto kinds = std::ranges::to<std::vector>(std::views::transform(keys, &Column::kind));
  const bool is_sharded = groups.size() >= kShardedRows && run != nullptr && run->threads() > 1;
  for (std::size_t i = 0; i < (is_sharded ? kShards : 1); ++i) shards_.push_back({KeyTable(kinds)});
  if (is_sharded) {
    fill_shards(keys, groups, run);
    return;
  }
  std::vector<std::uint64_t> hashes(groups.size());
  hash_keys(keys, hashes);
  shards_[0].table.insert(keys, hashes, groups);
  size_ = shards_[0].table.size();
}

bool KeyGroups::try_dense(std::span<const Column> keys, std::span<Row> groups) {
  constexpr std::size_t kNumbersPerRow = 3;
  constexpr std::size_t kRankedValuesPerRow = 128;
  if (keys.size() != 1 || keys[0].kind() != Kind::Int || groups.empty()) return false;
  const auto [least, most] = std::ranges::minmax(keys[0].values<std::int64_t>());
  const std::uint64_t width = static_cast<std::uint64_t>(most) - static_cast<std::uint64_t>(least);
  if (width >= groups.size() * kRankedValuesPerRow) return false;
  least_ = least;
  size_ = width + 1;
  if (width >= std::min<std::uint64_t>(groups.size() * kNumbersPerRow, kNoRow - 1)) {
    // The last word is empty, and stands for all that lies outside.
    ranked_.resize((width / kRankedBits) + 2);
    for (const std::int64_t value : keys[0].values<std::int64_t>()) {
      const std::uint64_t distance =
          static_cast<std::uint64_t>(value) - static_cast<std::uint64_t>(least);
      ranked_[distance / kRankedBits].bits |= 1U << (distance % kRankedBits);
    }
    size_ = 0;
    for (RankedWord& word : ranked_)
      word.before = std::exchange(size_, size_ + count_bits(word.bits));
  }
  find_dense(keys[0], groups);
  return true;
}

void KeyGroups::fill_shards(std::span<const Column> keys, std::span<Row> groups, Run* run) {
  std::vector<ShardedKeys> blocks((groups.size() + kBlockRows - 1) / kBlockRows);
  parallel_for(run, blocks.size(), [&](std::size_t block) {
    const std::size_t first = block * kBlockRows;
    const std::size_t count = std::min(kBlockRows, groups.size() - first);
    std::vector<Column> slices;
    for (const Column& key : keys) slices.push_back(key.slice(first, count));
    blocks[block] = ShardedKeys(std::move(slices), count, kShards);
  });
  // A block's numbers are first written by shard, so that workers do not share cache lines.
  const auto numbers_of = [&](std::size_t block) { return groups.subspan(block * kBlockRows); };
  parallel_for(run, kShards, [&](std::size_t shard) {
    for (std::size_t block = 0; block < blocks.size(); ++block) {
      const ShardedKeys& sharded = blocks[block];
      const std::size_t count = sharded.rows_of(shard).size();
      if (count == 0) continue;
      shards_[shard].table.insert(sharded.keys_of(shard), sharded.hashes_of(shard),
                                  numbers_of(block).subspan(sharded.bounds[shard], count));
    }
  });
  size_ = 0;
  for (Shard& shard : shards_) {
    shard.first_group = static_cast<Row>(size_);
    size_ += shard.table.size();
  }
  parallel_for(run, blocks.size(), [&](std::size_t block) {
    const ShardedKeys& sharded = blocks[block];
    const std::span<Row> written = numbers_of(block).first(sharded.rows.size());
    const std::vector<Row> numbers(written.begin(), written.end());
    for (std::size_t shard = 0; shard < kShards; ++shard) {
      for (Row i = sharded.bounds[shard]; i < sharded.bounds[shard + 1]; ++i) {
        written[sharded.rows[i]] = shards_[shard].first_group + numbers[i];
      }
    }
  });
}

void KeyGroups::find_dense(const Column& key, std::span<Row> groups) const {
  const auto least = static_cast<std::uint64_t>(least_);
  if (!ranked_.empty()) {
    const std::uint64_t outside = (ranked_.size() - 1) * kRankedBits;
    std::ranges::transform(
        key.values<std::int64_t>(), groups.begin(),
        [=, words = ranked_.data()](std::int64_t value) {
          const std::uint64_t distance =
              std::min(static_cast<std::uint64_t>(value) - least, outside);
          const RankedWord word = words[distance / kRankedBits];
          const std::uint32_t bit = 1U << (distance % kRankedBits);
          return (word.bits & bit) != 0 ? word.before + count_bits(word.bits & (bit - 1)) : kNoRow;
        });
    return;
  }
  const std::size_t size = size_;
  std::ranges::transform(key.values<std::int64_t>(), groups.begin(), [=](std::int64_t value) {
    const std::uint64_t distance = static_cast<std::uint64_t>(value) - least;
    return distance < size ? static_cast<Row>(distance) : kNoRow;
  });
}

std::size_t KeyGroups::bytes() const {
  std::size_t bytes = ranked_.size() * sizeof(RankedWord);
  for (const Shard& shard : shards_) bytes += shard.table.bytes();
  return bytes;
}

void KeyGroups::find(std::span<const Column> keys, std::span<Row> groups) const {
  if (keys.empty()) {
    std::ranges::fill(groups, 0);
  } else if (shards_.empty()) {
    find_dense(keys[0], groups);
  } else if (shards_.size() == 1) {
    std::vector<std::uint64_t> hashes(groups.size());
    hash_keys(keys, hashes);
    shards_[0].table.find(keys, hashes, groups);
  } else {
    const ShardedKeys sharded({keys.begin(), keys.end()}, groups.size(), kShards);
    std::vector<Row> numbers;
    for (std::size_t shard = 0; shard < kShards; ++shard) {
      const Rows rows = sharded.rows_of(shard);
      if (rows.empty()) continue;
      numbers.resize(rows.size());
      shards_[shard].table.find(sharded.keys_of(shard), sharded.hashes_of(shard), numbers);
      for (std::size_t i = 0; i < rows.size(); ++i) {
        groups[rows[i]] = numbers[i] == kNoRow ? kNoRow : shards_[shard].first_group + numbers[i];
      }
    }
  }
}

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
  const bool keeps_first = shape.max_matches == 1 && shape.pair_tests.empty();
  is_unique_ = bounds_.empty() && try_unique(groups, rows, keeps_first);
  if (is_unique_) return;

  starts_ = fill_slots(groups, rows);
  if (bounds_.empty()) return;
  if (shape.join.as_of) {
    is_unique_ = true;
    closest_.emplace(*shape.join.as_of, shape.keys.back()->op, build.values.back(),
                     std::move(slots_), std::move(starts_), run);
    return;
  }
  std::vector<RangeIndex::Bound> bounds;
  bounds.reserve(bounds_.size());
  for (const std::size_t place : bounds_) {
    bounds.push_back({shape.keys[place]->op, take(build.values[place], slots_)});
  }
  ranges_.emplace(std::move(bounds), starts_, run);
}

std::size_t JoinIndex::bytes() const {
  return groups_->bytes() + ((starts_.capacity() + slots_.capacity()) * sizeof(Row));
}

bool JoinIndex::try_unique(Rows groups, Rows rows, bool keeps_first) {
  if (groups_->size() < rows.size() && !keeps_first) return false;
  slots_.assign(groups_->size(), kNoRow);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    prefetch_ahead(slots_, groups, i);
    Row& slot = slots_[groups[i]];
    if (slot != kNoRow && !keeps_first) return false;
    slot = std::min(slot, rows[i]);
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
  if (closest_) {
    closest_->find(driver.values.back(), found);
    return found;
  }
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
