#include "exec/hash/partitioner.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "exec/hash/key_table.h"

namespace headrace {
namespace {

/// Returns the bytes of text that it copied.
std::size_t copy_texts(const Text* from, Rows rows, Text* to, TextArena& arena) {
  constexpr std::size_t kShort = 16;
  std::size_t total = 0;
  for (const Row row : rows) total += from[row].size();
  char* next = arena.allocate(total);
  for (const Row row : rows) {
    const Text text = from[row];
    // Both sides are padded, and a fixed size copies without a call.
    std::memcpy(next, text.data(), kShort);
    if (text.size() > kShort) std::memcpy(next, text.data(), text.size());
    *to++ = {next, text.size()};
    next += text.size();
  }
  return total;
}

/// Copies `rows` to `target` from `first` on. Returns the memory that they take beyond their slots.
template <class T>
std::size_t copy_rows(const Column& source, Rows rows, Column& target, std::size_t first) {
  if (const std::uint8_t* const nulls = source.null_mask()) {
    std::uint8_t* mask = target.mutable_null_mask() + first;
    for (const Row row : rows) *mask++ = nulls[row];
  }
  const T* const from = source.values<T>().data();
  T* to = target.mutable_values<T>().data() + first;
  if constexpr (std::is_same_v<T, Text>) return copy_texts(from, rows, to, target.arena());
  std::size_t heap_bytes = 0;
  for (const Row row : rows) {
    if constexpr (std::is_same_v<T, Value>) heap_bytes += from[row].heap_bytes();
    *to++ = from[row];
  }
  return heap_bytes;
}

}  // namespace

std::vector<Row> PartitionedRows::extract(std::size_t partition) {
  const auto first = rows.begin() + bounds[partition];
  const auto last = rows.begin() + bounds[partition + 1];
  std::vector<Row> extracted(first, last);
  rows.erase(first, last);
  for (Row& bound : std::span(bounds).subspan(partition + 1)) bound -= extracted.size();
  return extracted;
}

HashPartitioning::HashPartitioning(std::size_t count, unsigned seed) : count_(count), seed_(seed) {
  // An odd multiplier mixes all bits into the high ones. Its powers do so in unrelated ways.
  for (unsigned power = 0; power <= seed; ++power) multiplier_ *= 0x9E3779B97F4A7C15;
}

PartitionedRows HashPartitioning::scatter(std::span<const std::uint64_t> hashes) const {
  const auto partition_of = [multiplier = multiplier_, count = count_](std::uint64_t hash) {
    return ((hash * multiplier) >> 32) * count >> 32;
  };
  PartitionedRows result{std::vector<Row>(hashes.size()), std::vector<Row>(count_ + 1)};
  // Each partition's cursor moves from its start to its end, which is the next one's start.
  const std::span<Row> cursors = std::span(result.bounds).subspan(1);
  for (const std::uint64_t hash : hashes) ++cursors[partition_of(hash)];
  std::exclusive_scan(cursors.begin(), cursors.end(), cursors.begin(), Row{0});
  for (Row row = 0; row < hashes.size(); ++row)
    result.rows[cursors[partition_of(hashes[row])]++] = row;
  return result;
}

ShardedKeys::ShardedKeys(std::vector<Column> keys, std::size_t size, std::size_t shards)
    : columns(std::move(keys)), hashes(size) {
  std::vector<std::uint64_t> by_row(hashes.size());
  hash_keys(columns, by_row);
  PartitionedRows::operator=(
      HashPartitioning(shards, HashPartitioning::kShardSeed).scatter(by_row));
  std::ranges::transform(rows, hashes.begin(), [&](Row row) { return by_row[row]; });
}

std::vector<Column> ShardedKeys::keys_of(std::size_t shard) const {
  std::vector<Column> taken;
  taken.reserve(columns.size());
  for (const Column& key : columns) taken.push_back(take(key, rows_of(shard)));
  return taken;
}

Partitioner::Partitioner(HashPartitioning partitioning, std::size_t bytes, Deliver deliver)
    : partitioning_(partitioning),
      bin_bytes_(bytes / partitioning.count()),
      deliver_(std::move(deliver)) {}

void Partitioner::start(const Batch& batch) {
  for (const ColumnId id : batch.ids()) {
    const Kind kind = batch[id].kind();
    const bool is_packed = kind == Kind::Array || kind == Kind::Map;
    columns_.push_back({id, kind, is_packed ? std::make_unique<ValuePacker>() : nullptr});
  }
  bin_rows_ = std::max<std::size_t>(bin_bytes_ * batch.size() / batch.bytes(), 1);
  bins_.resize(partitioning_.count());
}

void Partitioner::add(const Batch& batch, const PartitionedRows& scattered) {
  if (bins_.empty()) start(batch);
  std::vector<Column> columns;
  columns.reserve(columns_.size());
  for (const auto& [id, kind, packer] : columns_)
    columns.push_back(packer ? packer->pack(batch[id]) : batch[id]);
  for (std::size_t partition = 0; partition < bins_.size(); ++partition) {
    for (Rows rows = scattered.rows_of(partition); !rows.empty();) {
      const std::size_t count = std::min(rows.size(), bin_rows_ - bins_[partition].rows);
      append(partition, columns, rows.first(count));
      rows = rows.subspan(count);
    }
  }
}

void Partitioner::append(std::size_t partition, std::span<const Column> columns, Rows rows) {
  Bin& bin = bins_[partition];
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (bin.rows == 0) bin.columns.push_back(Column::allocate(columns[i].kind(), bin_rows_));
    bin.heap_bytes += visit_kind(columns[i].kind(), [&]<class T>(std::type_identity<T>) {
      return copy_rows<T>(columns[i], rows, bin.columns[i], bin.rows);
    });
  }
  bin.rows += rows.size();
  if (bin.rows == bin_rows_ || bin.heap_bytes > bin_bytes_) deliver(partition);
}

void Partitioner::deliver(std::size_t partition) {
  const Bin bin = std::exchange(bins_[partition], {});
  Batch batch(bin.rows);
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const auto& [id, kind, packer] = columns_[i];
    const Column rows = bin.columns[i].slice(0, bin.rows);
    batch.set(id, packer ? packer->unpack(rows, kind) : rows);
  }
  deliver_(partition, std::move(batch));
}

void Partitioner::flush() {
  for (std::size_t partition = 0; partition < bins_.size(); ++partition) {
    if (bins_[partition].rows > 0) deliver(partition);
  }
}

}  // namespace headrace
