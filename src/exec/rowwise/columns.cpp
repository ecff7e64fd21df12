// The steps that only rename or add a column.
#include "exec/operators.h"
#include "exec/worker.h"
#include "plan/steps/merge.h"
#include "plan/steps/number.h"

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

std::unique_ptr<Operator> make_number(const Step& step) {
  return stateless_operator([&step](std::size_t /*input*/, Worker& worker, Receiver& next) {
    return for_each_batch([&step, &worker, &next, numbering = Numbering()](Batch batch) mutable {
      const ColumnId position = step.as<Number>()->position;
      if (step.wanted.contains(position))
        batch.set(position, numbering.take_column(worker, batch.size()));
      next.push(std::move(batch));
    });
  });
}

}  // namespace headrace
