#include "exec/in_sequence.h"

#include <utility>

#include "exec/sort/holding_consumer.h"
#include "exec/worker.h"

namespace headrace {
namespace {

class InSequence final : public Operator {
 public:
  explicit InSequence(std::function<void(const Batch&)> take) : take_(std::move(take)) {}

  std::unique_ptr<Consumer> consumer(std::size_t /*input*/, Worker& worker,
                                     Receiver& /*next*/) override {
    return std::make_unique<InTurn>(*this, worker);
  }

 private:
  class InTurn final : public HoldingConsumer {
   public:
    InTurn(InSequence& owner, Worker& worker) : owner_(owner), worker_(worker) {}

   private:
    void take_turn(std::vector<Batch> batches, bool ends_piece) override {
      owner_.turnstile_.enter(worker_);
      for (const Batch& batch : batches) owner_.take_(batch);
      if (ends_piece) owner_.turnstile_.leave(worker_);
    }

    InSequence& owner_;
    Worker& worker_;
  };

  std::function<void(const Batch&)> take_;
  Turnstile turnstile_;
};

}  // namespace

std::unique_ptr<Operator> make_in_sequence(std::function<void(const Batch&)> take) {
  return std::make_unique<InSequence>(std::move(take));
}

}  // namespace headrace
