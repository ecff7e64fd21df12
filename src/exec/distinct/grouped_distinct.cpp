#include <optional>

#include "exec/distinct/distinct.h"
#include "exec/hash/key_table.h"
#include "exec/sort/holding_consumer.h"
#include "exec/worker.h"

namespace headrace {
namespace {

class GroupedDistinct final : public Operator {
 public:
  explicit GroupedDistinct(std::vector<ColumnId> keys) : keys_(std::move(keys)) {
    for (const ColumnId key : keys_) order_.push_back({key});
  }

  std::unique_ptr<Consumer> consumer(std::size_t /*input*/, Worker& worker,
                                     Receiver& next) override {
    return std::make_unique<Thinner>(*this, worker, next);
  }

 private:
  class Thinner final : public HoldingConsumer {
   public:
    Thinner(GroupedDistinct& owner, Worker& worker, Receiver& next)
        : owner_(owner), worker_(worker), next_(next) {}

   private:
    /// A piece's turn is only to swap its last key for the one before its first.
    void take_turn(std::vector<Batch> batches, bool ends_piece) override {
      std::optional<Batch> before;
      if (!batches.empty()) before = owner_.last_key(batches.back());
      owner_.turnstile_.enter(worker_);
      if (before) before.swap(owner_.last_key_);
      if (ends_piece) owner_.turnstile_.leave(worker_);

      for (Batch& batch : batches) {
        std::vector<Row> firsts = owner_.first_rows(batch, before);
        if (!firsts.empty()) next_.push(batch.select(std::move(firsts)));
        before = std::move(batch);
      }
    }

    GroupedDistinct& owner_;
    Worker& worker_;
    Receiver& next_;
  };

  Batch last_key(const Batch& batch) const {
    Batch last = batch.slice(batch.size() - 1, 1);
    last.keep(ColumnSet(keys_));
    return last.compacted();
  }

  /// The rows that start a group, given the batch before.
  std::vector<Row> first_rows(const Batch& batch, const std::optional<Batch>& before) const {
    std::vector<std::uint8_t> starts(batch.size());
    mark_key_changes(batch.columns(keys_), starts);
    if (before &&
        compare_rows(*before, static_cast<Row>(before->size() - 1), batch, 0, order_) == 0) {
      starts[0] = 0;
    }
    return true_rows(Column::borrow(Kind::Bool, starts.data(), starts.size(), nullptr));
  }

  std::vector<ColumnId> keys_;
  std::vector<SortKey> order_;
  Turnstile turnstile_;
  std::optional<Batch> last_key_;
};

}  // namespace

std::unique_ptr<Operator> make_grouped_distinct(std::vector<ColumnId> keys) {
  return std::make_unique<GroupedDistinct>(std::move(keys));
}

}  // namespace headrace
