#include "plan/steps/number.h"

#include "exec/operators.h"
#include "exec/worker.h"

namespace headrace {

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
