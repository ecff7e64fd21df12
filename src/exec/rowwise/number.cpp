#include "plan/steps/number.h"

#include "exec/rowwise/rowwise.h"
#include "exec/worker.h"

namespace headrace {
namespace {

class NumberOperator final : public Operator {
 public:
  explicit NumberOperator(const Step& step)
      : position_(step.as<Number>()->position), wanted_(step.wanted.contains(position_)) {}

  std::unique_ptr<Consumer> consumer(std::size_t /*input*/, Worker& worker,
                                     Receiver& next) override {
    return for_each_batch([this, &worker, &next, numbering = Numbering()](Batch batch) mutable {
      if (wanted_) batch.set(position_, numbering.take_column(worker, batch.size()));
      next.push(std::move(batch));
    });
  }

 private:
  ColumnId position_;
  bool wanted_;
};

}  // namespace

std::unique_ptr<Operator> make_number(Run& /*run*/, const Step& step) {
  return std::make_unique<NumberOperator>(step);
}

}  // namespace headrace
