// The Aggregate over rows in any order.
//
// Each worker totals its rows in a small table of its own, for as long as that pays. What leaves
// that table, or passes it by, crosses into the shared partitions, so a group is held once however
// many workers there are. The results are then sorted into the sequence in which their groups first
// appeared.
#include <algorithm>

#include "exec/aggregate/group_partitions.h"
#include "exec/operators.h"
#include "exec/sort/sorter.h"

namespace headrace {
namespace {

constexpr std::size_t kLargestOwnTable = std::size_t{16} << 20;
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

class HashAggregate final : public Operator {
 public:
  HashAggregate(Run& run, const Step& step)
      : aggregate_(*step.as<Aggregate>()),
        grouping_(run, step, aggregate_.group_order.empty()),
        own_table_bytes_(
            std::min(grouping_.account().limit() / 8 / run.threads(), kLargestOwnTable)),
        partitions_(grouping_) {}

  std::unique_ptr<Consumer> consumer(std::size_t /*input*/, Worker& worker,
                                     Receiver& /*next*/) override {
    return std::make_unique<LocalAggregator>(*this, worker);
  }

  void finish(Outlet& outlet) override {
    if (const std::optional<Batch> standing = grouping_.groups_without_rows()) {
      GroupSplitter splitter = partitions_.splitter();
      splitter.add(*standing, Content::States);
      splitter.flush();
    }
    if (grouping_.gives_states()) return partitions_.finish(outlet);
    Run& run = grouping_.run();
    const std::vector<SortKey> by_position{{aggregate_.position.id}};
    const auto& order = aggregate_.group_order.empty() ? by_position : aggregate_.group_order;
    const std::unique_ptr<Operator> sorter = make_sorter(run, grouping_.account(), {order});
    partitions_.finish(*run.outlet_into(*sorter));
    const auto check =
        stateless_operator([this](std::size_t /*input*/, Worker& worker, Receiver& next) {
          return std::make_unique<ResultChecker>(grouping_, worker, next);
        });
    sorter->finish(*run.outlet_through(*check, 0, outlet));
  }

 private:
  class LocalAggregator final : public Consumer {
   public:
    LocalAggregator(HashAggregate& owner, const Worker& worker)
        : owner_(owner),
          worker_(worker),
          table_(owner.grouping_),
          table_memory_(owner.grouping_.account()),
          splitter_(owner.partitions_.splitter()),
          splitter_memory_(owner.grouping_.account()) {
      splitter_memory_.resize(owner.partitions_.splitter_bytes());
    }

    void push(Batch batch) override {
      owner_.grouping_.prepare(batch, numbering_, worker_);
      in_slices(batch, owner_.grouping_.max_rows(), [this](const Batch& rows) { total(rows); });
    }

    void end_stage() override {
      splitter_.add(table_);
      splitter_.flush();
    }

   private:
    void total(const Batch& batch) {
      if (bypass_rows_ > 0 || !owner_.aggregate_.partial_totals) {
        bypass_rows_ -= std::min(bypass_rows_, batch.size());
        return splitter_.add(batch, owner_.grouping_.input());
      }
      table_.add(batch, owner_.grouping_.input());
      table_rows_ += batch.size();
      const std::size_t bytes = table_.bytes();
      if (bytes <= owner_.own_table_bytes_ && table_memory_.try_resize(bytes)) return;

      if (table_rows_ < kPayingRows * table_.size()) bypass_rows_ = kBypassFactor * table_rows_;
      splitter_.add(table_);
      table_memory_.resize(0);
      table_rows_ = 0;
    }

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

  const Aggregate& aggregate_;
  Grouping grouping_;
  std::size_t own_table_bytes_;
  GroupPartitions partitions_;
};

}  // namespace

std::unique_ptr<Operator> make_results_check(Run& run, const Step& step) {
  return stateless_operator([grouping = std::make_unique<Grouping>(run, step)](
                                std::size_t /*input*/, Worker& worker, Receiver& next) {
    return std::make_unique<ResultChecker>(*grouping, worker, next);
  });
}

std::unique_ptr<Operator> make_hash_aggregate(Run& run, const Step& step) {
  return std::make_unique<HashAggregate>(run, step);
}

}  // namespace headrace
