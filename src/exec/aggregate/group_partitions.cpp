// A partition totals its rows as they come, unless nearly all of them start a group. Such rows take
// less memory than their groups would, so they wait, and are totalled at the end in a table that
// serves one partition after another. If too many come to wait, totalling resumes for good.
//
// A partition whose table finds no memory moves to disk, and is also totalled at the end, split
// further if it must be.
#include "exec/aggregate/group_partitions.h"

#include <algorithm>
#include <bit>
#include <mutex>
#include <utility>

#include "exec/run.h"
#include "exec/worker.h"

namespace headrace {
namespace {

constexpr std::size_t kMaxSplitFanOut = 16;
/// After this many rows, a partition decides whether to go on totalling or to let rows wait.
constexpr std::size_t kTrialRows = 4096;
constexpr std::size_t kMaxWaitingBytes = 16 * kMegabyte;

enum class Phase : std::uint8_t { OnTrial, Waiting, Totalling, OnDisk };

/// A splitter holds every column for each partition, so many totals get fewer partitions.
HashPartitioning first_split_within(std::size_t splitter_bytes, const Aggregate& aggregate) {
  constexpr std::size_t kLeastColumnBytes = 1024;
  const std::size_t columns = aggregate.keys.size() + aggregate.totals.size() + 1;
  const std::size_t partitions = splitter_bytes / (columns * kLeastColumnBytes);
  return HashPartitioning(std::clamp<std::size_t>(std::bit_floor(partitions), 4, 64));
}

}  // namespace

struct GroupPartitions::StoredBatch {
  BatchStore::Ticket ticket;
  Content content;
};

struct GroupPartitions::Partition {
  explicit Partition(const Grouping& grouping) : table(grouping), memory(grouping.account()) {}

  /// Whether the rows since the last verdict are enough for one, and nearly all started a group.
  bool fails_trial(std::size_t rows, std::size_t started) {
    trial_rows += rows;
    trial_groups += started;
    if (trial_rows < kTrialRows) return false;
    return std::exchange(trial_groups, 0) > std::exchange(trial_rows, 0) / 8 * 7;
  }

  std::mutex mutex;
  Phase phase = Phase::OnTrial;
  std::size_t trial_rows = 0;
  std::size_t trial_groups = 0;

  GroupTable table;
  Reservation memory;
  /// Rows and states that have not been added to the table.
  std::vector<StoredBatch> parts;
  std::size_t waiting_bytes = 0;
};

GroupPartitions::GroupPartitions(Grouping& grouping)
    : grouping_(grouping),
      store_(std::in_place, grouping.run().spill(), grouping.account()),
      splitter_bytes_(
          std::min(grouping.account().limit() / 8 / grouping.run().threads(), 32 * kMegabyte)),
      first_split_(first_split_within(splitter_bytes_, grouping.aggregate())),
      split_fan_out_(std::min(first_split_.count(), kMaxSplitFanOut)),
      max_held_(grouping.account().limit() / 2),
      // Half of a worker's room, as a table is measured only after it has grown.
      max_reloaded_(max_held_ / 2 / grouping.run().threads()) {
  for (std::size_t i = 0; i < first_split_.count(); ++i) {
    partitions_.push_back(std::make_unique<Partition>(grouping));
  }
}

GroupPartitions::~GroupPartitions() = default;

GroupSplitter GroupPartitions::splitter() {
  return {grouping_.aggregate(), first_split_, splitter_bytes_,
          [this](std::size_t index, const Batch& batch, Content content) {
            receive(*partitions_[index], batch, content);
          }};
}

void GroupPartitions::receive(Partition& partition, const Batch& batch, Content content) {
  const std::scoped_lock lock(partition.mutex);
  if (partition.phase != Phase::Waiting) partition.table.warm_for(batch.size());
  // A trial takes no more rows than it needs, as each may start a group.
  std::size_t done = 0;
  for (; partition.phase == Phase::OnTrial && batch.size() - done > 2 * kTrialRows;
       done += kTrialRows)
    keep(partition, batch.slice(done, kTrialRows), content);
  keep(partition, done == 0 ? batch : batch.slice(done, batch.size() - done), content);
}

void GroupPartitions::keep(Partition& partition, const Batch& batch, Content content) {
  if (partition.phase == Phase::Waiting) {
    const std::size_t share = std::min(max_held_ / first_split_.count(), kMaxWaitingBytes);
    const std::size_t bytes = batch.bytes();
    if (partition.memory.bytes() + partition.waiting_bytes + bytes <= share &&
        held_ + bytes <= max_held_) {
      partition.parts.push_back({store_->put(batch), content});
      partition.waiting_bytes += bytes;
      held_ += bytes;
      return;
    }
    stop_waiting(partition);
  }
  const std::size_t before = partition.table.size();
  total(partition, batch, content);
  if (partition.phase == Phase::OnTrial && content == Content::Rows &&
      partition.fails_trial(batch.size(), partition.table.size() - before)) {
    partition.phase = Phase::Waiting;
  }
}

void GroupPartitions::stop_waiting(Partition& partition) {
  partition.phase = Phase::Totalling;
  held_ -= std::exchange(partition.waiting_bytes, 0);
  for (const StoredBatch& part : std::exchange(partition.parts, {})) {
    total(partition, store_->take(part.ticket), part.content);
  }
}

void GroupPartitions::total(Partition& partition, const Batch& batch, Content content) {
  if (partition.phase == Phase::OnDisk) {
    partition.parts.push_back({store_->spill(batch), content});
    return;
  }
  partition.table.add(batch, content);
  if (try_hold(partition, partition.table.bytes())) return;

  partition.phase = Phase::OnDisk;
  partition.table.save_all([&](const Batch& states) {
    partition.parts.push_back({store_->spill(states), Content::States});
  });
  partition.table.shrink();
  held_ -= partition.memory.bytes();
  partition.memory.resize(0);
}

bool GroupPartitions::try_hold(Partition& partition, std::size_t bytes) {
  const std::size_t before = partition.memory.bytes();
  if (bytes <= before) return true;
  const bool has_room = grouping_.account().try_extend(2 * (held_ + bytes - before));
  if (!has_room || !partition.memory.try_resize(bytes)) return false;
  held_ += bytes - before;
  return true;
}

void GroupPartitions::finish(Outlet& outlet) {
  std::erase_if(partitions_,
                [](const auto& each) { return each->table.size() == 0 && each->parts.empty(); });
  // Those in memory go first, which makes room for the others.
  const auto on_disk = std::ranges::stable_partition(
      partitions_, [](const auto& each) { return each->phase != Phase::OnDisk; });
  if (on_disk.empty()) {
    max_reloaded_ = std::min(max_reloaded_ / 2, std::max(held_ / 8, kMegabyte));
  } else {
    store_->spill_all();
    grouping_.store().spill_all();
    for (const auto& partition : partitions_) partition->memory.resize(0);
  }
  const unsigned threads = grouping_.run().threads();
  Reservation room(grouping_.account());
  if (std::ranges::any_of(partitions_, [](const auto& each) { return !each->parts.empty(); })) {
    room.resize(((2 * max_reloaded_) + splitter_bytes_) * threads);
  }

  for (const auto& partition : partitions_) {
    if (partition->parts.empty() && !grouping_.gives_states())
      partition->table.finish_large_groups();
  }

  // Memory that is used again need not be faulted in, nor a table grown.
  std::vector<std::optional<GroupTable>> tables(threads);
  outlet.drain(numbered_pieces(partitions_.size(), [&](std::size_t index, Worker& worker,
                                                       Receiver& next) {
    const std::unique_ptr<Partition> partition = std::move(partitions_[index]);
    if (partition->parts.empty()) return partition->table.finish_all(next);
    std::optional<GroupTable>& table = tables[worker.index()];
    if (!table) table.emplace(grouping_);
    partition->table.save_all([&](const Batch& states) { table->add(states, Content::States); });
    finish_parts(*table, partition->parts, first_split_.next(split_fan_out_), worker, next);
  }));
  store_.reset();
}

void GroupPartitions::finish_parts(GroupTable& table, std::span<const StoredBatch> parts,
                                   HashPartitioning partitioning, const Worker& worker,
                                   Receiver& next) {
  for (; !parts.empty(); parts = parts.subspan(1)) {
    const bool can_split = table.size() > 1 && partitioning.may_divide();
    if (can_split && table.bytes() > max_reloaded_) {
      for (const std::vector<StoredBatch>& smaller : split(table, parts, partitioning, worker)) {
        finish_parts(table, smaller, partitioning.next(split_fan_out_), worker, next);
      }
      return;
    }
    worker.check_cancelled();
    table.add(store_->take(parts.front().ticket), parts.front().content);
  }
  table.finish_all(next);
  if (table.bytes() > max_reloaded_) table.shrink();
}

auto GroupPartitions::split(GroupTable& table, std::span<const StoredBatch> parts,
                            HashPartitioning partitioning, const Worker& worker)
    -> std::vector<std::vector<StoredBatch>> {
  std::vector<std::vector<StoredBatch>> smaller(partitioning.count());
  GroupSplitter splitter(grouping_.aggregate(), partitioning, splitter_bytes_,
                         [&](std::size_t index, const Batch& batch, Content content) {
                           smaller[index].push_back({store_->spill(batch), content});
                         });
  splitter.add(table);
  for (const StoredBatch& part : parts) {
    worker.check_cancelled();
    splitter.add(store_->take(part.ticket), part.content);
  }
  splitter.flush();
  return smaller;
}

}  // namespace headrace
