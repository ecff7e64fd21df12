// The build side is kept until it ends. If its table then fits in memory, driver rows stream past
// it. Otherwise a MergedJoin takes them if both sides are sorted, and a SpilledJoin if not.
#include <algorithm>
#include <atomic>
#include <mutex>
#include <optional>
#include <ranges>
#include <utility>

#include "cxl/evaluate.h"
#include "exec/hash/key_filter.h"
#include "exec/join/match_reports.h"
#include "exec/join/merged_join.h"
#include "exec/join/spilled_join.h"
#include "exec/operators.h"
#include "exec/run.h"
#include "exec/worker.h"
#include "plan/steps/join.h"

namespace headrace {
namespace {

/// Where a merge is possible, a table is used only up to this size.
constexpr std::size_t kLargestSortedTable = 4 * kMegabyte;

class JoinOperator final : public Operator {
 public:
  JoinOperator(Run& run, const Step& step)
      : run_(run),
        shape_(step, run.plan().columns),
        reports_(run, step, shape_.join.rules),
        store_(std::make_unique<BatchStore>(run.spill(), run.memory(step))),
        reservation_(run.memory(step)),
        filter_memory_(run.memory(step)),
        ranges_(shape_.join.filtering_keys.size()) {}

  std::unique_ptr<Consumer> consumer(std::size_t input, Worker& worker, Receiver& next) override {
    if (input == Join::kBuild) {
      return for_each_batch([this, &worker, numbering = Numbering()](const Batch& batch) mutable {
        add_build_rows(shape_.renamed(batch), worker, numbering);
      });
    }
    if (spilled_) return spilled_->driver_consumer(worker);
    return std::make_unique<DriverConsumer>(*this, worker, next);
  }

  void end_input(std::size_t input) override {
    if (input != Join::kBuild) return;
    std::ranges::sort(build_, {}, &Stored::position);
    std::vector<SortedPart> parts;
    Tickets build;
    std::size_t stored_bytes = 0;
    for (Stored& stored : std::exchange(build_, {})) {
      build.push_back(stored.part.ticket);
      stored_bytes += stored.part.ticket.bytes;
      if (may_merge()) parts.push_back(std::move(stored.part));
    }

    if (build.empty() || (may_fit() && reservation_.try_resize(table_bytes_ - stored_bytes)))
      return make_table(build);
    store_->spill_all();
    if (may_merge() &&
        merged_.emplace(run_, shape_, *store_, std::move(parts), merge_order()).has_short_runs())
      return;
    merged_.reset();
    post_filters(build.size(), [&](std::size_t i) { return store_->get(build[i]); });
    spilled_.emplace(run_, shape_, std::move(store_), build);
  }

  void finish(Outlet& outlet) override {
    run_.key_filters().withdraw(run_.id_of(shape_.step));
    filter_memory_.resize(0);
    if (spilled_) {
      const auto report =
          stateless_operator([this](std::size_t /*input*/, Worker& worker, Receiver& next) {
            return std::make_unique<Reporter>(shape_, reports_, worker, next);
          });
      spilled_->finish(*run_.outlet_through(*report, 0, outlet));
    } else if (keeps_unpaired_build(shape_.join.kind)) {
      outlet.drain(numbered_pieces(merged_ ? merged_->parts() : table_->batches(),
                                   [this](std::size_t i, Worker& /*worker*/, Receiver& next) {
                                     merged_ ? merged_->give_unpaired(i, next)
                                             : table_->give_unpaired(i, next);
                                   }));
    }
    spilled_.reset();
    merged_.reset();
    table_.reset();
    reservation_.resize(0);
  }

 private:
  struct Stored {
    std::int64_t position = 0;
    /// It has its `ends` only if the join may merge.
    SortedPart part;
  };

  class DriverConsumer final : public Consumer {
   public:
    DriverConsumer(JoinOperator& join, Worker& worker, Receiver& next)
        : join_(join),
          worker_(worker),
          reporter_(join.shape_, join.reports_, worker, next),
          merging_(join.merged_ ? join.merged_->driver_consumer(worker, reporter_) : nullptr) {}

    void push(Batch batch) override {
      const JoinShape& shape = join_.shape_;
      if (shape.step.wanted.contains(shape.join.position))
        batch.set(shape.join.position, numbering_.take_column(worker_, batch.size()));
      if (merging_) return merging_->push(std::move(batch));
      Probe(shape, *join_.table_, batch, worker_, reporter_).run();
    }

    void end_stage() override {
      if (merging_) merging_->end_stage();
    }

   private:
    JoinOperator& join_;
    Worker& worker_;
    Numbering numbering_;
    Reporter reporter_;
    std::unique_ptr<Consumer> merging_;
  };

  bool may_merge() const { return !shape_.join.merge_order.empty(); }

  bool may_fit() const {
    return (!may_merge() || table_bytes_ <= kLargestSortedTable) &&
           run_.memory(shape_.step).try_extend(table_bytes_);
  }

  MergeOrder merge_order() const {
    MergeOrder order;
    for (const Join::MergeKey& key : shape_.join.merge_order) {
      order.push_back({ColumnId{static_cast<std::uint32_t>(shape_.place_of(key.condition))},
                       key.descending, key.build_nulls_first});
    }
    return order;
  }

  void add_build_rows(Batch rows, const Worker& worker, Numbering& numbering) {
    SideKeys keys = shape_.evaluate_keys(rows, JoinSide::Build);
    if (keeps_unpaired_build(shape_.join.kind)) {
      rows.set(shape_.join.position, numbering.take_column(worker, rows.size()));
    } else if (const RowMask& useless = keys.doubtful.empty() ? keys.excluded : keys.ruled_out;
               std::ranges::contains(useless, 1)) {
      const std::vector<Row> useful = rows_outside(useless, rows.size());
      for (Column& key : keys.values) key = take(key, useful);
      rows = rows.select(useful);
    }
    if (rows.empty()) return;
    const BatchStore::Ticket ticket = may_fit() ? store_->put(rows) : store_->spill(rows);
    table_bytes_ += shape_.table_bytes(ticket.rows, ticket.bytes);
    Stored stored{numbering.take(worker, 1), {ticket, may_merge() ? end_keys(keys) : Batch()}};
    std::vector<KeyExtent> ranges;
    ranges.reserve(ranges_.size());
    for (const std::size_t key : shape_.join.filtering_keys)
      ranges.push_back(KeyExtent::of(keys.values[shape_.place_of(key)]));

    const std::scoped_lock lock(mutex_);
    build_.push_back(std::move(stored));
    build_rows_ += ticket.rows;
    for (const auto& [all, own] : std::views::zip(ranges_, ranges)) all.add(own);
  }

  void make_table(const Tickets& build) {
    table_.emplace(run_, shape_, *store_, build);
    reservation_.resize(std::min<std::size_t>(table_bytes_, table_->bytes()));
    post_filters(table_->batches(), [this](std::size_t i) { return table_->batch(i); });
    if (table_->is_unique()) run_.key_filters().post_unique(run_.id_of(shape_.step));
    run_.memory(shape_.step).trim();
  }

  /// A filter is left out if it would take much of the step's memory.
  void post_filters(std::size_t batches, const std::function<Batch(std::size_t)>& batch_at) {
    const std::vector<std::size_t>& keys = shape_.join.filtering_keys;
    MemoryAccount& account = run_.memory(shape_.step);
    std::vector<std::shared_ptr<KeyFilter>> filters(keys.size());
    for (std::size_t i = 0; i < keys.size(); ++i) {
      const std::size_t bytes =
          filter_memory_.bytes() + KeyFilter::bytes_for(build_rows_, ranges_[i]);
      if (!account.try_extend(table_ ? account.used() + bytes : 8 * bytes)) continue;
      filter_memory_.resize(bytes);
      filters[i] = std::make_shared<KeyFilter>(build_rows_, ranges_[i]);
    }
    parallel_for(&run_, keys.size(), [&](std::size_t i) {
      if (!filters[i]) return;
      RowFailures none;
      for (std::size_t batch = 0; batch < batches; ++batch)
        filters[i]->add(
            cxl::evaluate(*shape_.join.conditions[keys[i]].build, batch_at(batch), none));
      run_.key_filters().post(run_.id_of(shape_.step), keys[i], filters[i]);
    });
  }

  Run& run_;
  JoinShape shape_;
  MatchReports reports_;
  std::unique_ptr<BatchStore> store_;
  Reservation reservation_;
  Reservation filter_memory_;

  std::mutex mutex_;
  std::vector<Stored> build_;
  std::size_t build_rows_ = 0;
  /// One for each of `Join::filtering_keys`.
  std::vector<KeyExtent> ranges_;
  std::atomic<std::size_t> table_bytes_ = 0;

  // One of these, once the build side has ended.
  std::optional<BuildTable> table_;
  std::optional<MergedJoin> merged_;
  std::optional<SpilledJoin> spilled_;
};

}  // namespace

std::unique_ptr<Operator> make_join(Run& run, const Step& step) {
  return std::make_unique<JoinOperator>(run, step);
}

}  // namespace headrace
