#include "exec/in_sequence.h"

#include <utility>

#include "exec/sort/holding_consumer.h"
#include "exec/worker.h"

namespace headrace {
namespace {

class InSequence final : public Operator {
 public:
  explicit InSequence(std::function<Turn(std::vector<Batch>)> prepare)
      : prepare_(std::move(prepare)) {}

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
      Turn turn = batches.empty() ? Turn() : owner_.prepare_(std::move(batches));
      owner_.turnstile_.enter(worker_);
      if (turn) turn();
      if (ends_piece) owner_.turnstile_.leave(worker_);
    }

    InSequence& owner_;
    Worker& worker_;
  };

  std::function<Turn(std::vector<Batch>)> prepare_;
  Turnstile turnstile_;
};

}  // namespace

std::unique_ptr<Operator> make_in_turns(std::function<Turn(std::vector<Batch>)> prepare) {
  return std::make_unique<InSequence>(std::move(prepare));
}

std::unique_ptr<Operator> make_in_sequence(std::function<void(const Batch&)> take) {
  return make_in_turns([take = std::move(take)](std::vector<Batch> batches) -> Turn {
    return [&take, held = std::move(batches)] {
      for (const Batch& batch : held) take(batch);
    };
  });
}

}  // namespace headrace
