#include "exec/limit.h"

#include <algorithm>
#include <atomic>

#include "exec/sort/holding_consumer.h"
#include "exec/worker.h"
#include "plan/steps/limit.h"

namespace headrace {
namespace {

/// Up to here, stopping the read at the very row matters more than working in parallel.
constexpr std::uint64_t kSmallLimit = 100'000;

class LimitOperator final : public Operator {
 public:
  explicit LimitOperator(const Limit& limit) : limit_(limit), left_(limit.rows) {}

  std::unique_ptr<Consumer> consumer(std::size_t /*input*/, Worker& worker,
                                     Receiver& next) override {
    if (limit_.stops_read && left_ == 0) worker.stop_after(0);
    const bool prompt = limit_.stops_read && limit_.rows <= kSmallLimit;
    return std::make_unique<Counter>(*this, worker, next, prompt ? 1 : Counter::kMaxRows);
  }

 private:
  class Counter final : public HoldingConsumer {
   public:
    Counter(LimitOperator& owner, Worker& worker, Receiver& next, std::size_t most_rows)
        : HoldingConsumer(most_rows), owner_(owner), worker_(worker), next_(next) {}

   private:
    void take_turn(std::vector<Batch> batches, bool ends_piece) override {
      owner_.turnstile_.enter(worker_);
      for (Batch& batch : batches) batch = owner_.admit(batch, worker_);
      if (ends_piece) owner_.turnstile_.leave(worker_);
      for (Batch& batch : batches) {
        if (!batch.empty()) next_.push(std::move(batch));
      }
    }

    LimitOperator& owner_;
    Worker& worker_;
    Receiver& next_;
  };

  /// The front of `batch` that is within the limit. Called in a piece's turn.
  Batch admit(const Batch& batch, Worker& worker) {
    const std::size_t count = std::min<std::uint64_t>(batch.size(), left_);
    if (count == 0) return {};
    left_ -= count;
    if (left_ == 0 && limit_.stops_read)
      worker.stop_after(batch.ordinal(static_cast<Row>(count - 1)));
    return count == batch.size() ? batch : batch.slice(0, count);
  }

  const Limit& limit_;
  Turnstile turnstile_;
  std::atomic<std::uint64_t> left_;
};

}  // namespace

std::unique_ptr<Operator> make_limit(const Limit& limit) {
  return std::make_unique<LimitOperator>(limit);
}

}  // namespace headrace
