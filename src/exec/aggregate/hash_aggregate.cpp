// The Aggregate over rows in any order.
//
// Each worker totals its rows in a small table of its own, for as long as that pays. What leaves
// that table, or passes it by, crosses into the shared partitions, so a group is held once however
// many workers there are. The results are then sorted into the sequence in which their groups first
// appeared, unless nothing depends on it.

#include "exec/aggregate/hash_aggregate.h"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "exec/aggregate/group_partitions.h"
#include "exec/aggregate/rising_rows.h"
#include "exec/operator.h"
#include "exec/operators.h"
#include "exec/sort/sorter.h"

namespace headrace {
namespace {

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
      table_.add(batch, owner_.grouping_.input(), /*in_sequence=*/true);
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
