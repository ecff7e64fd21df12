// The Aggregate over rows in any order.
//
// Each worker totals its rows in a small table of its own, for as long as that pays. What leaves
// that table, or passes it by, crosses into the shared partitions, so a group is held once however
// many workers there are. The results are then sorted into the sequence in which their groups first
// appeared, unless nothing depends on it.

#include "exec/aggregate/hash_aggregate.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "exec/aggregate/group_table.h"
#include "exec/aggregate/rising_rows.h"
#include "exec/operator.h"
#include "exec/operators.h"
#include "exec/sort/sorter.h"

namespace headrace {
namespace {

/// The groups that the workers share, divided by the hash of their keys. It holds each group once,
/// in half of the step's account or else on disk.
class GroupPartitions {
 public:
  explicit GroupPartitions(Grouping& grouping);
  ~GroupPartitions();

  /// Makes a splitter that delivers to the partitions. Each thread may have one, and reserves
  /// `splitter_bytes` for it.
  GroupSplitter splitter();
  std::size_t splitter_bytes() const { return splitter_bytes_; }

  /// Gives all groups, in no particular sequence.
  void finish(Outlet& outlet);

 private:
  struct StoredBatch;
  struct Partition;

  void receive(Partition& partition, const Batch& batch, Content content);
  void keep(Partition& partition, const Batch& batch, Content content);
  void total(Partition& partition, const Batch& batch, Content content);
  void stop_waiting(Partition& partition);
  bool try_hold(Partition& partition, std::size_t bytes);

  void finish_parts(GroupTable& table, std::span<const StoredBatch> parts,
                    HashPartitioning partitioning, const Worker& worker, Receiver& next);
  std::vector<std::vector<StoredBatch>> split(GroupTable& table, std::span<const StoredBatch> parts,
                                              HashPartitioning partitioning, const Worker& worker);

  Grouping& grouping_;
  /// Dropped at the end of `finish`, so that its file is gone before the results are written.
  std::optional<BatchStore> store_;
  std::size_t splitter_bytes_;
  HashPartitioning first_split_;
  std::size_t split_fan_out_;
  std::size_t max_held_;
  /// A table in which stored parts are totalled is split once it is larger.
  std::size_t max_reloaded_;
  std::vector<std::unique_ptr<Partition>> partitions_;
  /// The bytes of the partitions' tables and waiting rows together.
  std::atomic<std::size_t> held_ = 0;
};

// A partition totals its rows as they come, unless nearly all of them start a group. Such rows take
// less memory than their groups would, so they wait, and are totalled at the end in a table that
// serves one partition after another. If too many come to wait, totalling resumes for good.
//
// A partition whose table finds no memory moves to disk, and is also totalled at the end, split
// further if it must be.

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

/// A worker's own table grows past this only if it is likely to hold all groups.
constexpr std::size_t kUsualOwnTable = 16 * kMegabyte;
constexpr std::size_t kLargestOwnTable = 48 * kMegabyte;
/// A worker's own table is worth its cost if its groups have this many rows each.
constexpr std::size_t kPayingRows = 4;
/// If it was not, this many times as many rows bypass it before it is tried again.
constexpr std::size_t kBypassFactor = 64;

/// Numbers each piece's results, and rejects those that failed.
class ResultChecker final : public Consumer {
 public:
  ResultChecker(const Grouping& grouping, Worker& worker, Receiver& next)
      : grouping_(grouping), worker_(worker), next_(next) {}

  void push(Batch results) override {
    results.set_ordinals(std::exchange(given_, given_ + results.size()));
    grouping_.give_out(std::move(results), worker_, next_);
  }
  void end_piece() override { given_ = 0; }

 private:
  const Grouping& grouping_;
  Worker& worker_;
  Receiver& next_;
  std::uint64_t given_ = 0;
};

/// Sends the groups that failed to a sorter, so that the first can be told, and the others on.
class FailedGroupsAside final : public Consumer {
 public:
  FailedGroupsAside(ColumnId fault, std::unique_ptr<Consumer> sorter, Receiver& next)
      : fault_(fault), sorter_(std::move(sorter)), next_(next) {}

  void push(Batch results) override {
    const auto has_failed = [](std::int64_t fault) { return fault != 0; };
    // After a failure the run ends, so the others of its batch need not go on.
    if (results.has(fault_) &&
        std::ranges::any_of(results[fault_].values<std::int64_t>(), has_failed))
      return sorter_->push(std::move(results));
    next_.push(std::move(results));
  }

 private:
  ColumnId fault_;
  std::unique_ptr<Consumer> sorter_;
  Receiver& next_;
};

/// Whether its groups may leave in any sequence.
bool has_free_sequence(const Step& step) {
  const Aggregate& aggregate = *step.as<Aggregate>();
  return step.properties.sequence == SequenceNeed::None &&
         aggregate.gives == Aggregate::Gives::Results;
}

bool needs_first_positions(const Step& step) {
  const Aggregate& aggregate = *step.as<Aggregate>();
  return aggregate.group_order.empty() &&
         (!has_free_sequence(step) || aggregate.can_fail() || aggregate.keeps_values());
}

class HashAggregate final : public HashAggregateOperator {
 public:
  HashAggregate(Run& run, const Step& step)
      : aggregate_(*step.as<Aggregate>()),
        has_free_sequence_(has_free_sequence(step)),
        grouping_(run, step, needs_first_positions(step)),
        largest_own_table_(
            std::min(grouping_.account().limit() / 4 / run.threads(), kLargestOwnTable)),
        partitions_(grouping_),
        rising_(grouping_) {}

  std::unique_ptr<Consumer> consumer(std::size_t /*input*/, Worker& worker,
                                     Receiver& /*next*/) override {
    return std::make_unique<LocalAggregator>(*this, worker);
  }

  Grouping& grouping() override { return grouping_; }

  void add_states(std::span<const Batch> states) override {
    if (states.empty()) return;
    GroupSplitter splitter = partitions_.splitter();
    for (const Batch& batch : states) splitter.add(batch, Content::States);
    splitter.flush();
  }

  void finish(Outlet& outlet) override {
    Run& run = grouping_.run();
    if (rising_.has_all()) {
      const std::unique_ptr<Operator> stream = make_group_stream(grouping_);
      rising_.give(*run.outlet_through(*stream, 0, outlet));
      return stream->finish(outlet);
    }
    const auto placed =
        stateless_operator([this](std::size_t /*input*/, Worker& worker, Receiver& /*next*/) {
          return std::make_unique<LocalAggregator>(*this, worker, /*is_prepared=*/true);
        });
    rising_.give(*run.outlet_into(*placed));

    if (const std::optional<Batch> standing = grouping_.groups_without_rows())
      add_states({&*standing, 1});
    if (grouping_.gives_states()) return partitions_.finish(outlet);
    const std::vector<SortKey> by_position{{aggregate_.position.id}};
    const auto& order = aggregate_.group_order.empty() ? by_position : aggregate_.group_order;
    const std::unique_ptr<Operator> sorter = make_sorter(run, grouping_.account(), {order});
    const auto aside =
        stateless_operator([&](std::size_t /*input*/, Worker& worker, Receiver& next) {
          return std::make_unique<FailedGroupsAside>(aggregate_.fault,
                                                     sorter->consumer(0, worker, next), next);
        });
    partitions_.finish(has_free_sequence_ ? *run.outlet_through(*aside, 0, outlet)
                                          : *run.outlet_into(*sorter));
    const auto check =
        stateless_operator([this](std::size_t /*input*/, Worker& worker, Receiver& next) {
          return std::make_unique<ResultChecker>(grouping_, worker, next);
        });
    sorter->finish(*run.outlet_through(*check, 0, outlet));
  }

 private:
  class LocalAggregator final : public Consumer {
   public:
    LocalAggregator(HashAggregate& owner, const Worker& worker, bool is_prepared = false)
        : owner_(owner),
          worker_(worker),
          is_prepared_(is_prepared),
          usual_bytes_(std::min(owner.largest_own_table_ / 2, kUsualOwnTable)),
          table_(owner.grouping_, usual_bytes_ / 4),
          table_memory_(owner.grouping_.account()),
          splitter_(owner.partitions_.splitter()),
          splitter_memory_(owner.grouping_.account()) {
      splitter_memory_.resize(owner.partitions_.splitter_bytes());
    }

    void push(Batch batch) override {
      if (!is_prepared_) {
        if (owner_.rising_.try_keep(batch, numbering_, worker_)) return;
        owner_.grouping_.prepare(batch, numbering_, worker_);
      }
      in_slices(batch, owner_.grouping_.max_rows(), [this](const Batch& rows) { total(rows); });
    }

    void end_stage() override {
      splitter_.add(table_);
      splitter_.flush();
    }

   private:
    void total(const Batch& batch) {
      const Content content = owner_.grouping_.input();
      if (!owner_.aggregate_.partial_totals) return splitter_.add(batch, content);
      if (bypass_rows_ == 0) return total_in_own_table(batch);
      bypass_rows_ -= std::min(bypass_rows_, batch.size());
      std::vector<Row> crowded = splitter_.add_unless_crowded(batch, content);
      if (!crowded.empty()) total_in_own_table(batch.select(std::move(crowded)));
    }

    void total_in_own_table(const Batch& batch) {
      const std::size_t before = table_.size();
      table_.add(batch, owner_.grouping_.input());
      table_rows_ += batch.size();
      const std::size_t bytes = table_.bytes();
      // The share of rows that found their group is about the share of all groups that it has.
      const std::size_t found = batch.size() - (table_.size() - before);
      const bool may_hold_all = !owner_.aggregate_.keeps_values() &&
                                bytes * batch.size() < owner_.largest_own_table_ * found;
      if ((bytes <= usual_bytes_ || may_hold_all) && table_memory_.try_resize(bytes)) return;

      if (table_rows_ < kPayingRows * table_.size()) bypass_rows_ = kBypassFactor * table_rows_;
      splitter_.add(table_);
      table_memory_.resize(0);
      table_rows_ = 0;
    }

    HashAggregate& owner_;
    const Worker& worker_;
    bool is_prepared_;
    Numbering numbering_;
    std::size_t usual_bytes_;
    GroupTable table_;
    Reservation table_memory_;
    std::size_t table_rows_ = 0;
    std::size_t bypass_rows_ = 0;
    GroupSplitter splitter_;
    Reservation splitter_memory_;
  };

  const Aggregate& aggregate_;
  bool has_free_sequence_;
  Grouping grouping_;
  std::size_t largest_own_table_;
  GroupPartitions partitions_;
  RisingRows rising_;
};

}  // namespace

std::unique_ptr<Operator> make_results_check(Run& run, const Step& step) {
  return stateless_operator([grouping = std::make_unique<Grouping>(run, step)](
                                std::size_t /*input*/, Worker& worker, Receiver& next) {
    return std::make_unique<ResultChecker>(*grouping, worker, next);
  });
}

std::unique_ptr<HashAggregateOperator> make_hash_aggregate(Run& run, const Step& step) {
  return std::make_unique<HashAggregate>(run, step);
}

}  // namespace headrace
