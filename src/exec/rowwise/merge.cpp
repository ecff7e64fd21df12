#include "plan/steps/merge.h"

#include "exec/rowwise/rowwise.h"

namespace headrace {
namespace {

/// The schedule brings the inputs one after the other, so only the columns' ids change here.
class MergeOperator final : public Operator {
 public:
  explicit MergeOperator(const Merge& merge) : merge_(merge) {}

  std::unique_ptr<Consumer> consumer(std::size_t input, Worker& /*worker*/,
                                     Receiver& next) override {
    return for_each_batch([this, input, &next](Batch batch) {
      for (const Merge::Output& output : merge_.outputs) {
        batch.set_from(output.id, batch, output.from[input]);
      }
      next.push(std::move(batch));
    });
  }

 private:
  const Merge& merge_;
};

}  // namespace

std::unique_ptr<Operator> make_merge(Run& /*run*/, const Step& step) {
  return std::make_unique<MergeOperator>(*step.as<Merge>());
}

}  // namespace headrace
