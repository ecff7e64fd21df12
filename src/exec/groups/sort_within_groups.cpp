#include <algorithm>
#include <numeric>

#include "exec/groups/group_cutter.h"
#include "exec/groups/group_operators.h"
#include "exec/run.h"
#include "exec/sort/holding_consumer.h"
#include "exec/sort/sorter.h"
#include "plan/steps/window.h"

namespace headrace {
namespace {

/// Streams while each group is small. Past a large one it is an ordinary sort, by the groups' order
/// and then its own.
class SortWithinGroupsOperator final : public Operator {
 public:
  SortWithinGroupsOperator(Run& run, const Step& step)
      : run_(run),
        sort_(*step.as<SortWithinGroups>()),
        group_keys_(columns_of(sort_.groups)),
        store_(run.spill(), run.memory(step)),
        cutter_(store_, group_keys_),
        most_bytes_(run.options().force_spill ? kForcedMostBytes
                                              : std::min(kMaxBytes, run.memory(step).limit() / 8)) {
    std::vector<SortKey> keys = sort_.groups;
    keys.insert(keys.end(), sort_.keys.begin(), sort_.keys.end());
    sorter_ = make_sorter(run, run.memory(step), {.keys = std::move(keys)});
  }

  std::unique_ptr<Consumer> consumer(std::size_t /*input*/, Worker& worker,
                                     Receiver& next) override {
    return std::make_unique<Share>(*this, worker, next);
  }

  void finish(Outlet& outlet) override {
    sorter_->end_input(0);
    if (overflowed_) return sorter_->finish(outlet);
    outlet.drain(numbered_pieces(1, [this](std::size_t /*index*/, Worker& /*worker*/,
                                           Receiver& out) { give(cutter_.take_open(), out); }));
  }

 private:
  static constexpr std::size_t kMaxBytes = std::size_t{2} << 20;
  static constexpr std::size_t kForcedMostBytes = 4096;

  class Share final : public HoldingConsumer {
   public:
    Share(SortWithinGroupsOperator& owner, Worker& worker, Receiver& next)
        : owner_(owner),
          worker_(worker),
          next_(next),
          sorter_(owner.sorter_->consumer(0, worker, next)) {}

    void end_stage() override { sorter_->end_stage(); }

   private:
    void take_turn(std::vector<Batch> batches, bool ends_piece) override {
      const Groups groups = find_groups(batches, owner_.group_keys_);
      GroupCutter::Cut cut;
      StoredGroup too_large;
      owner_.turnstile_.enter(worker_);
      const bool overflowed = owner_.overflowed_;
      if (!overflowed) cut = owner_.cutter_.add(groups);
      if (owner_.cutter_.open_bytes() > owner_.most_bytes_) {
        owner_.overflowed_ = true;
        too_large = owner_.cutter_.take_open();
      }
      if (ends_piece) owner_.turnstile_.leave(worker_);

      owner_.give(cut.closed, next_);
      owner_.give(owner_.sorted(cut.whole), next_);
      for (const BatchStore::Ticket part : too_large.parts) sorter_->push(owner_.store_.take(part));
      if (overflowed && !groups.rows.empty()) sorter_->push(groups.rows);
      if (ends_piece) sorter_->end_piece();
    }

    SortWithinGroupsOperator& owner_;
    Worker& worker_;
    Receiver& next_;
    std::unique_ptr<Consumer> sorter_;
  };

  static std::vector<ColumnId> columns_of(std::span<const SortKey> keys) {
    std::vector<ColumnId> columns;
    for (const SortKey& key : keys) columns.push_back(key.column);
    return columns;
  }

  void give(const StoredGroup& group, Receiver& out) {
    std::vector<Batch> parts;
    parts.reserve(group.parts.size());
    for (const BatchStore::Ticket part : group.parts) parts.push_back(store_.take(part));
    Batch rows = sorted(find_groups(parts, {}));
    group.place(rows, 0);
    give(rows, out);
  }

  void give(const Batch& rows, Receiver& out) const {
    for (std::size_t from = 0; from < rows.size(); from += run_.batch_rows()) {
      out.push(rows.slice(from, std::min(run_.batch_rows(), rows.size() - from)));
    }
  }

  Batch sorted(const Groups& groups) const {
    std::vector<Row> rows(groups.rows.size());
    std::iota(rows.begin(), rows.end(), Row{0});
    Row first = 0;
    for (const Row end : groups.ends) {
      std::sort(rows.begin() + std::exchange(first, end), rows.begin() + end, [&](Row a, Row b) {
        const auto order = compare_rows(groups.rows, a, groups.rows, b, sort_.keys);
        return std::is_eq(order) ? a < b : std::is_lt(order);
      });
    }
    return groups.rows.select(std::move(rows));
  }

  Run& run_;
  const SortWithinGroups& sort_;
  std::vector<ColumnId> group_keys_;
  BatchStore store_;
  std::unique_ptr<Operator> sorter_;

  Turnstile turnstile_;
  GroupCutter cutter_;
  std::size_t most_bytes_;
  bool overflowed_ = false;
};

}  // namespace

std::unique_ptr<Operator> make_sort_within_groups(Run& run, const Step& step) {
  return std::make_unique<SortWithinGroupsOperator>(run, step);
}

}  // namespace headrace
