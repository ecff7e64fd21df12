// The keys seen so far are split by hash over several tables. A piece takes a turn at each, so
// several pieces are at work at once, and each table still meets its keys in row sequence.
//
// Once the tables fill the account they are frozen. A later row whose key they lack is deferred:
// sorted by key to find the first of each, and then back into row sequence.
#include "exec/operators.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <limits>
#include <optional>

#include "exec/hash/coded_keys.h"
#include "exec/hash/dense_keys.h"
#include "exec/hash/key_table.h"
#include "exec/hash/partitioner.h"
#include "exec/ordered_operator.h"
#include "exec/run.h"
#include "exec/sort/carried_columns.h"
#include "exec/sort/sorter.h"
#include "exec/sort/value_encodings.h"
#include "plan/steps/pass_through.h"

namespace headrace {
namespace {

constexpr std::size_t kShards = 8;

/// The position of a deferred row. No plan has that many columns.
constexpr auto kPosition = static_cast<ColumnId>(std::numeric_limits<std::uint32_t>::max());

/// Keys are never read back, so arrays and maps need only bytes that tell them apart.
std::vector<Column> comparable_keys(const Batch& batch, std::span<const ColumnId> ids) {
  std::vector<Column> keys = batch.columns(ids);
  for (Column& key : keys) {
    if (key.kind() == Kind::Array || key.kind() == Kind::Map) key = packing::ordered_bytes(key);
  }
  return keys;
}

/// The keys of one batch, divided among the tables.
struct BatchKeys {
  BatchKeys(const Batch& batch, std::span<const ColumnId> key_ids)
      : sharded(comparable_keys(batch, key_ids), batch.size(), kShards), is_new(batch.size()) {
    for (const Column& key : sharded.columns) key_bytes += key.bytes();
    for (std::size_t shard = 0; shard < kShards; ++shard) columns[shard] = sharded.keys_of(shard);
  }

  ShardedKeys sharded;
  std::array<std::vector<Column>, kShards> columns;
  std::vector<std::uint8_t> is_new;
  std::size_t key_bytes = 0;
};

/// The keys of one shard that have been seen.
class SeenKeys {
 public:
  /// Marks the rows whose keys it adds.
  void insert(BatchKeys& keys, std::size_t shard) {
    const Rows rows = keys.sharded.rows_of(shard);
    if (rows.empty()) return;
    if (!table_) {
      std::vector<Kind> kinds;
      for (const Column& key : keys.columns[shard]) kinds.push_back(key.kind());
      table_.emplace(std::move(kinds));
    }
    std::vector<Row> groups(rows.size());
    std::size_t next_group = table_->size();
    table_->insert(keys.columns[shard], keys.sharded.hashes_of(shard), groups);
    const std::span<std::uint8_t> is_new = keys.is_new;
    for (std::size_t i = 0; i < groups.size(); ++i) {
      const bool added = groups[i] == next_group;
      is_new[rows[i]] = added;
      next_group += added;
    }
    bytes_ = table_->bytes();
  }

  /// Marks the rows whose keys it lacks.
  void look_up(BatchKeys& keys, std::size_t shard) const {
    const Rows rows = keys.sharded.rows_of(shard);
    if (rows.empty()) return;
    std::vector<Row> groups(rows.size(), kNoRow);
    if (table_) table_->find(keys.columns[shard], keys.sharded.hashes_of(shard), groups);
    for (std::size_t i = 0; i < groups.size(); ++i) keys.is_new[rows[i]] = groups[i] == kNoRow;
  }

  /// May be called out of turn.
  std::size_t bytes() const { return bytes_; }
  void clear() { table_.reset(); }

 private:
  std::optional<KeyTable> table_;
  std::atomic<std::size_t> bytes_ = 0;
};

struct HashDistinctPiece : PieceState {
  std::vector<BatchKeys> keys;  ///< For each batch.
  /// Whether the tables were frozen when this piece reached them, and whether it froze them.
  bool frozen = false;
  bool freezes = false;
  std::unique_ptr<Consumer> deferred;
  Numbering numbering;
  DenseKeys seen;
};

class HashDistinct final : public OrderedOperator<HashDistinctPiece> {
 public:
  HashDistinct(Run& run, MemoryAccount& account, std::vector<ColumnId> keys, ColumnSet others)
      : OrderedOperator(kShards),
        run_(run),
        account_(account),
        keys_(std::move(keys)),
        room_(account),
        carried_(run, account, std::move(others), kPosition) {
    SorterOptions by_key;
    for (const ColumnId key : keys_) by_key.keys.push_back({key});
    deferred_ = make_sorter(run, account, std::move(by_key));
  }

  void finish(Outlet& outlet) override {
    for (SeenKeys& table : tables_) table.clear();
    room_.resize(0);
    if (!frozen_) return;
    const auto firsts = make_grouped_distinct(keys_);
    deferred_->finish(*run_.outlet_through(*firsts, 0, *run_.outlet_into(carried_.sorter())));
    carried_.finish(outlet);
  }

 private:
  void start(HashDistinctPiece& piece) override {
    piece.deferred = deferred_->consumer(0, piece.worker, piece.next);
    piece.seen = DenseKeys(std::min(account_.limit() / 8 / run_.threads(), 16 * kMegabyte));
  }

  void prepare(HashDistinctPiece& piece) override {
    for (Batch& batch : piece.batches) {
      if (const auto coded = CodedKeys::of(batch, keys_)) batch = batch.select(coded->first_rows());
      drop_seen(piece, batch);
      piece.keys.emplace_back(batch, keys_);
    }
  }

  /// A worker's rows come in sequence, so a key that it has met before is not the first.
  void drop_seen(HashDistinctPiece& piece, Batch& batch) const {
    if (keys_.size() != 1 || !piece.seen.takes({&batch[keys_[0]], 1})) return;
    const std::span<const std::int64_t> keys = batch[keys_[0]].values<std::int64_t>();
    std::vector<Row> firsts(keys.size());
    std::size_t count = 0;
    for (Row row = 0; row < keys.size(); ++row) {
      firsts[count] = row;
      count += Row{std::exchange(piece.seen.number_of(keys[row]), 0) == kNoRow};
    }
    firsts.resize(count);
    if (firsts.size() < batch.size()) batch = batch.select(std::move(firsts));
  }

  void in_order(HashDistinctPiece& piece) override {
    // Deciding in the first turn freezes all tables at one point of the row sequence.
    if (piece.shard == 0) {
      piece.freezes = !frozen_ && !piece.keys.empty() && !make_room(piece.keys);
      frozen_ |= piece.freezes;
      piece.frozen = frozen_;
    }
    if (!piece.frozen) {
      for (BatchKeys& keys : piece.keys) tables_[piece.shard].insert(keys, piece.shard);
    }
    if (piece.freezes && piece.shard + 1 == kShards) room_.resize(table_bytes());
  }

  void emit(HashDistinctPiece& piece) override {
    for (std::size_t i = 0; BatchKeys& keys : std::exchange(piece.keys, {})) {
      for (std::size_t shard = 0; piece.frozen && shard < kShards; ++shard)
        tables_[shard].look_up(keys, shard);
      Batch batch = std::move(piece.batches[i++]);
      std::vector<Row> rows =
          true_rows(Column::borrow(Kind::Bool, keys.is_new.data(), batch.size(), nullptr));
      if (rows.empty()) continue;
      if (rows.size() < batch.size()) batch = batch.select(std::move(rows));
      if (piece.frozen) {
        batch.set(kPosition, piece.numbering.take_column(piece.worker, batch.size()));
        carried_.set_aside(batch);
        piece.deferred->push(std::move(batch));
      } else {
        piece.next.push(std::move(batch));
      }
    }
  }

  std::size_t table_bytes() const {
    std::size_t bytes = 0;
    for (const SeenKeys& table : tables_) bytes += table.bytes();
    return bytes;
  }

  /// The tables all double at about the same time, and earlier pieces may still be adding to them.
  /// A quarter of the account is left for sorting the deferred rows.
  bool make_room(std::span<const BatchKeys> batches) {
    constexpr std::size_t kSlotBytes = 16;
    std::size_t coming = 0;
    for (const BatchKeys& keys : batches)
      coming += keys.key_bytes + (keys.is_new.size() * kSlotBytes);
    const std::size_t bytes = (2 * table_bytes()) + (coming * run_.threads());
    return account_.try_extend(bytes / 3 * 4) && room_.try_resize(bytes);
  }

  Run& run_;
  MemoryAccount& account_;
  std::vector<ColumnId> keys_;
  std::array<SeenKeys, kShards> tables_;
  Reservation room_;
  CarriedColumns carried_;
  bool frozen_ = false;
  std::unique_ptr<Operator> deferred_;
};

}  // namespace

std::unique_ptr<Operator> make_hash_distinct(Run& run, const Step& step) {
  const std::vector<ColumnId>& keys = step.as<Distinct>()->keys;
  ColumnSet others = step.needs.front();
  for (const ColumnId key : keys) others.erase(key);
  return std::make_unique<HashDistinct>(run, run.memory(step), keys, std::move(others));
}

}  // namespace headrace
