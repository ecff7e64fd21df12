// The keys seen so far are split by hash over several tables, each behind a turnstile of its own.
// Pieces visit the tables in the same sequence, so several are at work at once, and each table
// still meets its keys in row sequence.
//
// Once the tables fill the account they are frozen. A later row whose key they lack is deferred:
// sorted by key to find the first of each, and then back into row sequence.
#include "exec/distinct/distinct.h"

#include <array>
#include <atomic>
#include <limits>
#include <optional>

#include "exec/hash/key_table.h"
#include "exec/run.h"
#include "exec/sort/carried_columns.h"
#include "exec/sort/holding_consumer.h"
#include "exec/sort/sorter.h"
#include "exec/worker.h"

namespace headrace {
namespace {

constexpr int kPartitionBits = 3;
constexpr std::size_t kPartitions = std::size_t{1} << kPartitionBits;

/// The position of a deferred row. No plan has that many columns.
constexpr auto kPosition = static_cast<ColumnId>(std::numeric_limits<std::uint32_t>::max());

/// The rows of one batch that fall to one table.
struct Share {
  std::vector<Row> rows;
  std::vector<std::uint64_t> hashes;
  std::vector<Column> keys;
};

struct SplitBatch {
  SplitBatch(const Batch& batch, std::span<const ColumnId> key_ids) : is_new(batch.size()) {
    const std::vector<Column> keys = batch.columns(key_ids);
    std::vector<std::uint64_t> hashes(batch.size());
    hash_keys(keys, hashes);
    for (Share& share : shares) {
      share.rows.reserve(2 * batch.size() / kPartitions);
      share.hashes.reserve(share.rows.capacity());
    }
    for (Row row = 0; row < batch.size(); ++row) {
      Share& share = shares[hashes[row] >> (64 - kPartitionBits)];
      share.rows.push_back(row);
      share.hashes.push_back(hashes[row]);
    }
    for (const Column& key : keys) {
      key_bytes += key.bytes();
      for (Share& share : shares) {
        if (!share.rows.empty()) share.keys.push_back(take(key, share.rows));
      }
    }
  }

  std::vector<Row> new_rows() const {
    return true_rows(Column::borrow(Kind::Bool, is_new.data(), is_new.size(), nullptr));
  }

  std::array<Share, kPartitions> shares;
  std::vector<std::uint8_t> is_new;
  std::size_t key_bytes = 0;
};

class Partition {
 public:
  Turnstile turnstile;

  /// Marks the rows whose keys it adds.
  void insert(const Share& share, std::span<std::uint8_t> is_new) {
    if (share.rows.empty()) return;
    if (!table_) {
      std::vector<Kind> kinds;
      kinds.reserve(share.keys.size());
      for (const Column& key : share.keys) kinds.push_back(key.kind());
      table_.emplace(std::move(kinds));
    }
    std::vector<Row> groups(share.rows.size());
    std::size_t next_group = table_->size();
    table_->insert(share.keys, share.hashes, groups);
    for (std::size_t i = 0; i < groups.size(); ++i) {
      const bool added = groups[i] == next_group;
      is_new[share.rows[i]] = added;
      next_group += added;
    }
    bytes_ = table_->bytes();
  }

  /// Marks the rows whose keys it lacks.
  void look_up(const Share& share, std::span<std::uint8_t> is_new) const {
    if (share.rows.empty()) return;
    std::vector<Row> groups(share.rows.size(), kNoRow);
    if (table_) table_->find(share.keys, share.hashes, groups);
    for (std::size_t i = 0; i < groups.size(); ++i) is_new[share.rows[i]] = groups[i] == kNoRow;
  }

  /// May be called out of turn.
  std::size_t bytes() const { return bytes_; }
  void clear() { table_.reset(); }

 private:
  std::optional<KeyTable> table_;
  std::atomic<std::size_t> bytes_ = 0;
};

class HashDistinct final : public Operator {
 public:
  HashDistinct(Run& run, MemoryAccount& account, std::vector<ColumnId> keys, ColumnSet others)
      : run_(run),
        account_(account),
        keys_(std::move(keys)),
        room_(account),
        carried_(run, account, std::move(others), kPosition) {
    SorterOptions by_key;
    for (const ColumnId key : keys_) by_key.keys.push_back({key});
    deferred_ = make_sorter(run, account, std::move(by_key));
  }

  std::unique_ptr<Consumer> consumer(std::size_t /*input*/, Worker& worker,
                                     Receiver& next) override {
    return std::make_unique<Sieve>(*this, worker, next);
  }

  void finish(Outlet& outlet) override {
    for (Partition& partition : partitions_) partition.clear();
    room_.resize(0);
    if (!frozen_) return;
    const auto firsts = make_grouped_distinct(keys_);
    deferred_->finish(*run_.outlet_through(*firsts, 0, *run_.outlet_into(carried_.sorter())));
    carried_.finish(outlet);
  }

 private:
  class Sieve final : public HoldingConsumer {
   public:
    Sieve(HashDistinct& owner, Worker& worker, Receiver& next)
        : owner_(owner),
          worker_(worker),
          next_(next),
          deferred_(owner.deferred_->consumer(0, worker, next)) {}

   private:
    void take_turn(std::vector<Batch> batches, bool ends_piece) override {
      std::vector<SplitBatch> splits;
      splits.reserve(batches.size());
      for (const Batch& batch : batches) splits.emplace_back(batch, owner_.keys_);
      const bool streams = owner_.mark_new_rows(splits, worker_, ends_piece);

      for (std::size_t i = 0; i < batches.size(); ++i) {
        std::vector<Row> rows = splits[i].new_rows();
        if (rows.empty()) continue;
        Batch batch = std::move(batches[i]);
        if (rows.size() < batch.size()) batch = batch.select(std::move(rows));
        if (streams) {
          next_.push(std::move(batch));
        } else {
          batch.set(kPosition, numbering_.take_column(worker_, batch.size()));
          owner_.carried_.set_aside(batch);
          deferred_->push(std::move(batch));
        }
      }
    }

    HashDistinct& owner_;
    Worker& worker_;
    Receiver& next_;
    std::unique_ptr<Consumer> deferred_;
    Numbering numbering_;
  };

  /// Returns whether the marked rows are surely the first of their keys, or must be deferred.
  bool mark_new_rows(std::span<SplitBatch> splits, const Worker& worker, bool ends_piece) {
    // Deciding in the first turn freezes all tables at one point of the row sequence.
    partitions_.front().turnstile.enter(worker);
    const bool freezes = !frozen_ && !splits.empty() && !make_room(splits);
    if (freezes) frozen_ = true;
    const bool streams = !frozen_;

    for (std::size_t index = 0; index < kPartitions; ++index) {
      Partition& partition = partitions_[index];
      partition.turnstile.enter(worker);
      if (streams) {
        for (SplitBatch& split : splits) partition.insert(split.shares[index], split.is_new);
      }
      if (freezes && index + 1 == kPartitions) room_.resize(table_bytes());
      if (ends_piece) partition.turnstile.leave(worker);
    }
    if (streams) return true;

    for (std::size_t index = 0; index < kPartitions; ++index) {
      for (SplitBatch& split : splits)
        partitions_[index].look_up(split.shares[index], split.is_new);
    }
    return false;
  }

  std::size_t table_bytes() const {
    std::size_t bytes = 0;
    for (const Partition& partition : partitions_) bytes += partition.bytes();
    return bytes;
  }

  /// The tables all double at about the same time, and earlier pieces may still be adding to them.
  /// A quarter of the account is left for sorting the deferred rows.
  bool make_room(std::span<const SplitBatch> splits) {
    constexpr std::size_t kSlotBytes = 16;
    std::size_t coming = 0;
    for (const SplitBatch& split : splits)
      coming += split.key_bytes + (split.is_new.size() * kSlotBytes);
    const std::size_t bytes = (2 * table_bytes()) + (coming * run_.threads());
    return bytes <= account_.limit() / 4 * 3 && room_.try_resize(bytes);
  }

  Run& run_;
  MemoryAccount& account_;
  std::vector<ColumnId> keys_;
  std::array<Partition, kPartitions> partitions_;
  Reservation room_;
  CarriedColumns carried_;
  bool frozen_ = false;
  std::unique_ptr<Operator> deferred_;
};

}  // namespace

std::unique_ptr<Operator> make_distinct(Run& run, MemoryAccount& account,
                                        std::vector<ColumnId> keys, ColumnSet columns) {
  for (const ColumnId key : keys) columns.erase(key);
  return std::make_unique<HashDistinct>(run, account, std::move(keys), std::move(columns));
}

}  // namespace headrace
