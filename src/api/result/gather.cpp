#include "api/result/gather.h"

#include "exec/sort/holding_consumer.h"
#include "exec/worker.h"

namespace headrace::api {
namespace {

class Gather final : public Operator {
 public:
  Gather(const ResultColumns& columns, std::function<void(Chunk)> take)
      : columns_(columns), take_(std::move(take)) {}

  std::unique_ptr<Consumer> consumer(std::size_t /*input*/, Worker& worker,
                                     Receiver& /*next*/) override {
    return std::make_unique<InTurn>(*this, worker);
  }

 private:
  class InTurn final : public HoldingConsumer {
   public:
    InTurn(Gather& owner, Worker& worker) : owner_(owner), worker_(worker) {}

   private:
    void take_turn(std::vector<Batch> batches, bool ends_piece) override {
      Chunk chunk = batches.empty() ? Chunk() : chunk_of(concat(batches), owner_.columns_);
      batches.clear();
      owner_.turnstile_.enter(worker_);
      if (chunk.rows > 0) owner_.take_(std::move(chunk));
      if (ends_piece) owner_.turnstile_.leave(worker_);
    }

    Gather& owner_;
    Worker& worker_;
  };

  const ResultColumns& columns_;
  std::function<void(Chunk)> take_;
  Turnstile turnstile_;
};

}  // namespace

std::unique_ptr<Operator> make_gather(const ResultColumns& columns,
                                      std::function<void(Chunk)> take) {
  return std::make_unique<Gather>(columns, std::move(take));
}

}  // namespace headrace::api
