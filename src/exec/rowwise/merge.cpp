#include "plan/steps/merge.h"

#include "exec/operators.h"

namespace headrace {

/// The schedule brings the inputs one after the other, so only the columns' ids change here.
std::unique_ptr<Operator> make_merge(const Step& step) {
  return stateless_operator([&step](std::size_t input, Worker& /*worker*/, Receiver& next) {
    return for_each_batch([&outputs = step.as<Merge>()->outputs, input, &next](Batch batch) {
      for (const Merge::Output& output : outputs)
        batch.set_from(output.id, batch, output.from[input]);
      next.push(std::move(batch));
    });
  });
}

}  // namespace headrace
