#include "exec/in_sequence.h"

#include <algorithm>
#include <utility>

#include "exec/sort/holding_consumer.h"
#include "exec/worker.h"

namespace headrace {
namespace {

class InSequence final : public Operator {
 public:
  InSequence(std::function<Turn(std::vector<Batch>)> prepare, std::function<void()> if_empty)
      : prepare_(std::move(prepare)), if_empty_(std::move(if_empty)) {}

  std::unique_ptr<Consumer> consumer(std::size_t /*input*/, Worker& worker,
                                     Receiver& /*next*/) override {
    return std::make_unique<InTurn>(*this, worker);
  }

  void finish(Outlet& /*outlet*/) override {
    if (!has_rows_ && if_empty_) if_empty_();
  }

 private:
  class InTurn final : public HoldingConsumer {
   public:
    InTurn(InSequence& owner, Worker& worker) : owner_(owner), worker_(worker) {}

   private:
    void take_turn(std::vector<Batch> batches, bool ends_piece) override {
      const bool has_rows = !std::ranges::all_of(batches, &Batch::empty);
      Turn turn = batches.empty() ? Turn() : owner_.prepare_(std::move(batches));
      owner_.turnstile_.enter(worker_);
      owner_.has_rows_ |= has_rows;
      if (turn) turn();
      if (ends_piece) owner_.turnstile_.leave(worker_);
    }

    InSequence& owner_;
    Worker& worker_;
  };

  std::function<Turn(std::vector<Batch>)> prepare_;
  std::function<void()> if_empty_;
  Turnstile turnstile_;
  bool has_rows_ = false;
};

}  // namespace

std::unique_ptr<Operator> make_in_turns(std::function<Turn(std::vector<Batch>)> prepare,
                                        std::function<void()> if_empty) {
  return std::make_unique<InSequence>(std::move(prepare), std::move(if_empty));
}

std::unique_ptr<Operator> make_in_sequence(std::function<void(const Batch&)> take,
                                           std::function<void()> if_empty) {
  return make_in_turns(
      [take = std::move(take)](std::vector<Batch> batches) -> Turn {
        return [&take, held = std::move(batches)] {
          for (const Batch& batch : held) take(batch);
        };
      },
      std::move(if_empty));
}

}  // namespace headrace
