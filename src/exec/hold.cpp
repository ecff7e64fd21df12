#include <algorithm>
#include <mutex>

#include "exec/batch_bytes.h"
#include "exec/operators.h"
#include "exec/run.h"
#include "exec/spill/batch_store.h"
#include "exec/worker.h"

namespace headrace {
namespace {

class HoldOperator final : public Operator {
 public:
  HoldOperator(Run& run, const Step& step) : run_(run), store_(run.spill(), run.memory(step)) {}

  std::unique_ptr<Consumer> consumer(std::size_t /*input*/, Worker& worker,
                                     Receiver& /*next*/) override {
    return for_each_batch([this, &worker, numbering = Numbering()](const Batch& batch) mutable {
      const Held held{numbering.take(worker, batch.size()), store_.put(batch)};
      const std::scoped_lock lock(mutex_);
      held_.push_back(held);
    });
  }

  void finish(Outlet& outlet) override {
    std::ranges::sort(held_, {}, &Held::position);
    outlet.drain([this, next = held_.cbegin()]() mutable -> PieceWork {
      // A narrow branch leaves small batches, and several make one piece.
      const auto first = next;
      std::size_t rows = 0;
      std::size_t bytes = 0;
      for (; next != held_.cend() && rows < run_.batch_rows() && bytes < batch_bytes(run_);
           ++next) {
        rows += next->ticket.rows;
        bytes += next->ticket.bytes;
      }
      if (first == next) return {};
      return [this, piece = std::span(first, next)](Worker& /*worker*/, Receiver& out) {
        std::vector<Batch> parts;
        for (const Held& held : piece) parts.push_back(store_.take(held.ticket));
        out.push(parts.size() == 1 ? std::move(parts.front()) : concat(parts));
      };
    });
  }

 private:
  struct Held {
    std::int64_t position;
    BatchStore::Ticket ticket;
  };

  Run& run_;
  BatchStore store_;
  std::mutex mutex_;
  std::vector<Held> held_;
};

}  // namespace

std::unique_ptr<Operator> make_hold(Run& run, const Step& step) {
  return std::make_unique<HoldOperator>(run, step);
}

}  // namespace headrace
