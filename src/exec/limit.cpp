#include <algorithm>
#include <atomic>

#include "exec/operators.h"
#include "exec/ordered_operator.h"

namespace headrace {
namespace {

/// Up to here, stopping the read at the very row matters more than working in parallel.
constexpr std::uint64_t kSmallLimit = 100'000;

class LimitOperator final : public OrderedOperator<> {
 public:
  LimitOperator(std::uint64_t rows, bool stops_read) : stops_read_(stops_read), left_(rows) {}

 private:
  void start(PieceState& piece) override {
    if (stops_read_ && left_ == 0) piece.worker.stop_after(0);
    if (stops_read_ && left_ <= kSmallLimit) piece.max_held_rows = 1;
  }

  void in_order(PieceState& piece) override {
    for (Batch& batch : piece.batches) batch = admit(batch, piece.worker);
  }

  void emit(PieceState& piece) override {
    for (Batch& batch : piece.batches) {
      if (!batch.empty()) piece.next.push(std::move(batch));
    }
  }

  /// The front of `batch` that is within the limit.
  Batch admit(const Batch& batch, Worker& worker) {
    const std::size_t count = std::min<std::uint64_t>(batch.size(), left_);
    if (count == 0) return {};
    left_ -= count;
    if (left_ == 0 && stops_read_) worker.stop_after(batch.ordinal(static_cast<Row>(count - 1)));
    return count == batch.size() ? batch : batch.slice(0, count);
  }

  bool stops_read_;
  std::atomic<std::uint64_t> left_;
};

}  // namespace

std::unique_ptr<Operator> make_limit(std::uint64_t rows, bool stops_read) {
  return std::make_unique<LimitOperator>(rows, stops_read);
}

}  // namespace headrace
