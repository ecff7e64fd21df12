#include "exec/in_sequence.h"

#include <utility>

#include "exec/ordered_operator.h"

namespace headrace {
namespace {

class InSequence final : public OrderedOperator<> {
 public:
  InSequence(std::function<void(const Batch&)> take, std::function<void()> if_empty)
      : take_(std::move(take)), if_empty_(std::move(if_empty)) {}

  void finish(Outlet& /*outlet*/) override {
    if (!has_rows_ && if_empty_) if_empty_();
  }

 private:
  void in_order(PieceState& piece) override {
    has_rows_ |= piece.held_rows > 0;
    for (const Batch& batch : piece.batches) take_(batch);
  }

  std::function<void(const Batch&)> take_;
  std::function<void()> if_empty_;
  bool has_rows_ = false;
};

}  // namespace

std::unique_ptr<Operator> make_in_sequence(std::function<void(const Batch&)> take,
                                           std::function<void()> if_empty) {
  return std::make_unique<InSequence>(std::move(take), std::move(if_empty));
}

}  // namespace headrace
