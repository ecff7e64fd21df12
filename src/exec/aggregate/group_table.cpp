#include "exec/aggregate/group_table.h"

#include <algorithm>
#include <array>
#include <bitset>
#include <numeric>

#include "exec/groups/open_group.h"
#include "exec/hash/coded_keys.h"

namespace headrace {
namespace {

std::vector<Kind> key_kinds(const Aggregate& aggregate) {
  std::vector<Kind> kinds(aggregate.keys.size());
  std::ranges::transform(aggregate.keys, kinds.begin(),
                         [](const Field& key) { return key.type.kind; });
  return kinds;
}

/// Whether the first rows mostly repeat the key before them, as a join makes them do.
bool has_runs_of_keys(std::span<const Column> keys) {
  constexpr std::size_t kTried = 64;
  if (keys.empty() || keys[0].size() < 4 * kTried) return false;
  std::vector<Column> firsts;
  for (const Column& key : keys) firsts.push_back(key.slice(0, kTried));
  std::array<std::uint8_t, kTried> starts{};
  mark_key_changes(firsts, starts);
  return std::ranges::count(starts, 1) < std::ssize(starts) / 2;
}

/// The first row of each of `count` groups, if all of them come early. Otherwise none.
std::vector<Row> first_rows_of_few(Rows groups, std::size_t count) {
  constexpr std::size_t kMaxGroups = 64;
  if (count > kMaxGroups) return {};
  std::bitset<kMaxGroups> is_seen;
  std::vector<Row> firsts;
  for (Row row = 0; row < groups.size() / 8; ++row) {
    if (is_seen[groups[row]]) continue;
    is_seen[groups[row]] = true;
    firsts.push_back(row);
    if (firsts.size() == count) return firsts;
  }
  return {};
}

Partitioner::Deliver delivering(const GroupSplitter::Deliver& deliver, Content content) {
  return [=](std::size_t partition, const Batch& batch) { deliver(partition, batch, content); };
}

}  // namespace

GroupTable::GroupTable(const Grouping& grouping, std::size_t dense_bytes)
    : grouping_(grouping),
      key_ids_(grouping.aggregate().key_ids()),
      keys_(key_kinds(grouping.aggregate())),
      dense_(dense_bytes),
      totals_(grouping.make_totals()) {}

void GroupTable::add(const Batch& batch, Content content, bool in_sequence) {
  const Buffer scratch(batch.size() * sizeof(Row));
  const std::span groups(scratch.as<Row>(), batch.size());
  const std::optional<CodedKeys> coded = CodedKeys::of(batch, key_ids_);
  if (coded) {
    std::vector<Row> few(coded->keys().size());
    find_groups(coded->keys(), few);
    coded->spread<Row>(few, groups);
  } else {
    find_groups(batch, groups);
  }
  if (content == Content::States) return totals_.merge(batch, groups);
  if (!in_sequence || grouping_.aggregate().takes != Aggregate::Takes::Rows)
    return totals_.add(batch, groups);
  totals_.add(batch, groups, coded ? coded->first_rows() : first_rows_of_few(groups, size()));
}

void GroupTable::warm_for(std::size_t rows) {
  constexpr std::size_t kMaxGroupsForEachRow = 4;
  constexpr std::size_t kMaxBytes = 4 * kMegabyte;
  if (size() > kMaxGroupsForEachRow * rows || bytes() > kMaxBytes) return;
  totals_.warm();
  keys_.warm();
}

void GroupTable::find_groups(const Batch& batch, std::span<Row> groups) {
  const std::vector<Column> keys = batch.columns(key_ids_);
  const auto insert_some = [&](Rows rows) {
    std::vector<Column> some;
    some.reserve(keys.size());
    for (const Column& key : keys) some.push_back(take(key, rows));
    std::vector<Row> found(rows.size());
    insert(some, found);
    return found;
  };
  if (dense_.takes(keys)) {
    const std::vector<Row> missing = dense_.find(keys[0], groups);
    const std::vector<Row> found = insert_some(missing);
    for (std::size_t i = 0; i < missing.size(); ++i)
      groups[missing[i]] = dense_.number_of(keys[0].values<std::int64_t>()[missing[i]]) = found[i];
  } else if (has_runs_of_keys(keys)) {
    const std::vector<Row> bounds = group_bounds(keys, batch.size());
    const std::vector<Row> found = insert_some(Rows(bounds).first(bounds.size() - 1));
    for (std::size_t run = 0; run < found.size(); ++run)
      std::fill(groups.begin() + bounds[run], groups.begin() + bounds[run + 1], found[run]);
  } else if (few_texts_.takes(keys, size())) {
    const std::vector<Row> missing = few_texts_.find(keys[0], groups);
    const std::vector<Row> found = insert_some(missing);
    for (std::size_t i = 0; i < missing.size(); ++i)
      few_texts_.remember(keys[0].values<Text>()[missing[i]], groups[missing[i]] = found[i]);
  } else {
    insert(keys, groups);
  }
  totals_.grow(keys_.size());
}

void GroupTable::insert(std::span<const Column> keys, std::span<Row> groups) {
  const Buffer scratch(groups.size() * sizeof(std::uint64_t));
  const std::span hashes(scratch.as<std::uint64_t>(), groups.size());
  hash_keys(keys, hashes);
  keys_.insert(keys, hashes, groups);
}

void GroupTable::empty_into(const std::function<void(Batch, std::size_t)>& take) {
  for (const RowRange range : totals_.batches({0, size()}, grouping_.run())) {
    std::vector<Row> groups(range.count);
    std::iota(groups.begin(), groups.end(), static_cast<Row>(range.first));
    std::vector<Column> columns = keys_.keys(groups);
    Batch keys(range.count);
    for (std::size_t i = 0; i < columns.size(); ++i) keys.set(key_ids_[i], std::move(columns[i]));
    const std::vector<std::size_t> weights = row_weights(keys, keys.ids());
    for (const auto [first, count] : cut_by_weight(weights, batch_bytes(grouping_.run())))
      take(keys.slice(first, count), range.first + first);
    grouping_.run().check_interrupted();
  }
  keys_.reset();
  dense_.clear();
  few_texts_.clear();
  totals_.reset();
}

void GroupTable::shrink() {
  keys_.clear();
  totals_ = grouping_.make_totals();
}

void GroupTable::save_all(const std::function<void(Batch)>& take) {
  empty_into([&](Batch keys, std::size_t first) {
    totals_.save(first, keys);
    take(std::move(keys));
  });
}

void GroupTable::finish_all(Receiver& next) {
  if (grouping_.gives_states())
    return save_all([&](Batch states) { next.push(std::move(states)); });
  empty_into([&](Batch keys, std::size_t first) {
    next.push(grouping_.finish(std::move(keys), totals_, first));
  });
}

GroupSplitter::GroupSplitter(const Aggregate& aggregate, HashPartitioning partitioning,
                             std::size_t bytes, const Deliver& deliver)
    : key_ids_(aggregate.key_ids()),
      rows_(partitioning, bytes, delivering(deliver, Content::Rows)),
      states_(partitioning, bytes, delivering(deliver, Content::States)) {}

PartitionedRows GroupSplitter::scatter(const Batch& batch) {
  hashes_.resize(batch.size());
  hash_keys(batch.columns(key_ids_), hashes_);
  return rows_.scatter(hashes_);
}

void GroupSplitter::add(const Batch& batch, Content content) {
  partitioner(content).add(batch, scatter(batch));
}

std::vector<Row> GroupSplitter::add_unless_crowded(const Batch& batch, Content content) {
  constexpr std::size_t kShares = 8;
  constexpr std::size_t kLeastRows = 128;
  PartitionedRows scattered = scatter(batch);
  const std::size_t partitions = scattered.bounds.size() - 1;
  const std::size_t most = std::max(kShares * batch.size() / partitions, kLeastRows);
  std::vector<Row> crowded;
  for (std::size_t partition = 0; partition < partitions && crowded.empty(); ++partition) {
    if (scattered.rows_of(partition).size() > most) crowded = scattered.extract(partition);
  }
  partitioner(content).add(batch, scattered);
  return crowded;
}

void GroupSplitter::add(GroupTable& table) {
  table.save_all([&](const Batch& states) { add(states, Content::States); });
  table.shrink();
  states_.flush();
}

void GroupSplitter::flush() {
  rows_.flush();
  states_.flush();
}

}  // namespace headrace
