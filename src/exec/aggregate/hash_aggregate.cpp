// The Aggregate over rows in any order.
//
// Each worker totals its rows in a small table of its own, for as long as that pays. What leaves
// that table, or passes it by, crosses into one of the shared partitions by the hash of its key, so
// a group is held once however many workers there are. A partition that finds no memory moves to
// disk, and is totalled at the end, split further if it must be. The results are then sorted into
// the sequence in which their groups first appeared.
#include <algorithm>
#include <atomic>
#include <mutex>

#include "exec/aggregate/aggregate.h"
#include "exec/aggregate/group_table.h"
#include "exec/sort/sorter.h"

namespace headrace {
namespace {

constexpr HashBits kFirstBits{0, 6};
constexpr int kSplitBits = 4;
constexpr std::size_t kMegabyte = std::size_t{1} << 20;
/// A worker's table pays if its groups have this many rows each.
constexpr std::size_t kPayingRows = 4;
/// If it did not, this many times its rows pass it by before it is tried again.
constexpr std::size_t kBypassFactor = 64;

struct Spilled {
  BatchStore::Ticket ticket;
  Content content;
};

/// How the account is divided. The rest is for the groups' values, and then for the sorter.
struct Sizes {
  Sizes(std::size_t limit, unsigned threads)
      : own_table(std::min(limit / 8 / threads, 16 * kMegabyte)),
        splitter(std::min(limit / 8 / threads, 16 * kMegabyte)),
        partitions(limit / 2),
        reloaded_table(partitions / 2 / threads) {}

  std::size_t own_table;
  std::size_t splitter;
  std::size_t partitions;
  /// Half of a worker's room, as a table is measured only after it has grown.
  std::size_t reloaded_table;
};

struct Partition {
  explicit Partition(MemoryAccount& account) : memory(account) {}

  std::mutex mutex;
  std::optional<GroupTable> table;
  Reservation memory;
  /// Once there are any, all its groups are here.
  std::vector<Spilled> spilled;
};

/// Numbers each piece's results, and rejects those that failed.
class Results final : public Operator {
 public:
  explicit Results(const Grouping& grouping) : grouping_(grouping) {}

  std::unique_ptr<Consumer> consumer(std::size_t /*input*/, Worker& worker,
                                     Receiver& next) override {
    return std::make_unique<Giver>(grouping_, worker, next);
  }

 private:
  class Giver final : public Consumer {
   public:
    Giver(const Grouping& grouping, Worker& worker, Receiver& next)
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

  const Grouping& grouping_;
};

class ResultsCheck final : public Operator {
 public:
  ResultsCheck(Run& run, const Step& step) : grouping_(run, step), results_(grouping_) {}

  std::unique_ptr<Consumer> consumer(std::size_t input, Worker& worker, Receiver& next) override {
    return results_.consumer(input, worker, next);
  }

 private:
  Grouping grouping_;
  Results results_;
};

class HashAggregate final : public Operator {
 public:
  HashAggregate(Run& run, const Step& step)
      : aggregate_(*step.as<Aggregate>()),
        grouping_(run, step, aggregate_.group_order.empty()),
        sizes_(grouping_.account().limit(), run.threads()) {
    for (std::size_t i = 0; i < kFirstBits.partitions(); ++i) {
      partitions_.push_back(std::make_unique<Partition>(grouping_.account()));
    }
  }

  std::unique_ptr<Consumer> consumer(std::size_t /*input*/, Worker& worker,
                                     Receiver& /*next*/) override {
    return std::make_unique<Intake>(*this, worker);
  }

  void finish(Outlet& outlet) override {
    if (const std::optional<Batch> standing = grouping_.standing_groups()) {
      GroupSplitter splitter = crossing();
      splitter.add(*standing, Content::States);
      splitter.flush();
    }
    if (grouping_.gives_states()) return finish_partitions(outlet);
    Run& run = grouping_.run();
    std::vector<SortKey> order = aggregate_.group_order;
    if (order.empty()) order.push_back({aggregate_.position.id});
    const std::unique_ptr<Operator> sorter = make_sorter(run, grouping_.account(), {order});
    finish_partitions(*run.outlet_into(*sorter));
    Results results(grouping_);
    sorter->finish(*run.outlet_through(results, 0, outlet));
  }

 private:
  class Intake final : public Consumer {
   public:
    Intake(HashAggregate& owner, const Worker& worker)
        : owner_(owner),
          worker_(worker),
          table_(owner.grouping_),
          table_memory_(owner.grouping_.account()),
          splitter_(owner.crossing()),
          splitter_memory_(owner.grouping_.account()) {
      splitter_memory_.resize(owner.sizes_.splitter);
    }

    void push(Batch batch) override {
      owner_.grouping_.prepare(batch, numbering_, worker_);
      if (bypass_rows_ > 0 || !owner_.aggregate_.partial_totals) {
        bypass_rows_ -= std::min(bypass_rows_, batch.size());
        return splitter_.add(batch, owner_.grouping_.input());
      }
      table_.add(batch, owner_.grouping_.input());
      table_rows_ += batch.size();
      const std::size_t bytes = table_.bytes();
      if (bytes <= owner_.sizes_.own_table && table_memory_.try_resize(bytes)) return;

      if (table_rows_ < kPayingRows * table_.size()) bypass_rows_ = kBypassFactor * table_rows_;
      splitter_.add(table_);
      table_memory_.resize(0);
      table_rows_ = 0;
    }

    void end_stage() override {
      splitter_.add(table_);
      splitter_.flush();
    }

   private:
    HashAggregate& owner_;
    const Worker& worker_;
    Numbering numbering_;
    GroupTable table_;
    Reservation table_memory_;
    std::size_t table_rows_ = 0;
    std::size_t bypass_rows_ = 0;
    GroupSplitter splitter_;
    Reservation splitter_memory_;
  };

  GroupSplitter crossing() {
    return {aggregate_, kFirstBits, sizes_.splitter,
            [this](std::size_t index, const Batch& batch, Content content) {
              receive(*partitions_[index], batch, content);
            }};
  }

  void receive(Partition& partition, const Batch& batch, Content content) {
    BatchStore& store = grouping_.store();
    const std::scoped_lock lock(partition.mutex);
    if (!partition.spilled.empty()) {
      partition.spilled.push_back({store.spill(batch), content});
      return;
    }
    if (!partition.table) partition.table.emplace(grouping_);
    partition.table->add(batch, content);
    if (try_hold(partition, partition.table->bytes())) return;

    partition.table->save_all([&](const Batch& states) {
      partition.spilled.push_back({store.spill(states), Content::States});
    });
    release(partition);
  }

  bool try_hold(Partition& partition, std::size_t bytes) {
    const std::size_t held = partition.memory.bytes();
    if (bytes <= held) return true;
    if (table_bytes_ + bytes - held > sizes_.partitions) return false;
    if (!partition.memory.try_resize(bytes)) return false;
    table_bytes_ += bytes - held;
    return true;
  }

  void release(Partition& partition) {
    partition.table.reset();
    table_bytes_ -= partition.memory.bytes();
    partition.memory.resize(0);
  }

  /// Those in memory go first, which makes room for the others.
  void finish_partitions(Outlet& outlet) {
    std::erase_if(partitions_,
                  [](const auto& each) { return !each->table && each->spilled.empty(); });
    const auto on_disk = std::ranges::stable_partition(
        partitions_, [](const auto& each) { return each->spilled.empty(); });
    Reservation room(grouping_.account());
    if (!on_disk.empty()) {
      grouping_.store().spill_all();
      for (const auto& partition : partitions_) partition->memory.resize(0);
      room.resize(sizes_.partitions + (sizes_.splitter * grouping_.run().threads()));
    }
    outlet.drain(
        numbered_pieces(partitions_.size(), [&](std::size_t index, Worker& worker, Receiver& next) {
          const std::unique_ptr<Partition> partition = std::move(partitions_[index]);
          if (partition->table) return partition->table->finish_all(next);
          finish_spilled(partition->spilled, kFirstBits.next(kSplitBits), worker, next);
        }));
  }

  void finish_spilled(std::span<const Spilled> parts, HashBits bits, const Worker& worker,
                      Receiver& next) {
    GroupTable table(grouping_);
    for (; !parts.empty(); parts = parts.subspan(1)) {
      const bool can_split = table.size() > 1 && bits.are_left();
      if (can_split && table.bytes() > sizes_.reloaded_table) {
        for (const std::vector<Spilled>& smaller : split(table, parts, bits, worker)) {
          finish_spilled(smaller, bits.next(kSplitBits), worker, next);
        }
        return;
      }
      worker.check_cancelled();
      table.add(grouping_.store().take(parts.front().ticket), parts.front().content);
    }
    table.finish_all(next);
  }

  std::vector<std::vector<Spilled>> split(GroupTable& table, std::span<const Spilled> parts,
                                          HashBits bits, const Worker& worker) {
    BatchStore& store = grouping_.store();
    std::vector<std::vector<Spilled>> smaller(bits.partitions());
    GroupSplitter splitter(aggregate_, bits, sizes_.splitter,
                           [&](std::size_t index, const Batch& batch, Content content) {
                             smaller[index].push_back({store.spill(batch), content});
                           });
    splitter.add(table);
    for (const Spilled& part : parts) {
      worker.check_cancelled();
      splitter.add(store.take(part.ticket), part.content);
    }
    splitter.flush();
    return smaller;
  }

  const Aggregate& aggregate_;
  Grouping grouping_;
  Sizes sizes_;
  std::vector<std::unique_ptr<Partition>> partitions_;
  /// What the partitions' tables hold together.
  std::atomic<std::size_t> table_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Operator> make_results_check(Run& run, const Step& step) {
  return std::make_unique<ResultsCheck>(run, step);
}

std::unique_ptr<Operator> make_hash_aggregate(Run& run, const Step& step) {
  return std::make_unique<HashAggregate>(run, step);
}

}  // namespace headrace
