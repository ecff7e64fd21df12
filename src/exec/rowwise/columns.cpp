// The steps that only rename a column, add one, or copy rows.

#include "exec/operators.h"
#include "exec/worker.h"
#include "plan/steps/compute.h"
#include "plan/steps/pass_through.h"

namespace headrace {
namespace {

Batch with_added_rows(const Synthesize& synthesize, const Batch& batch) {
  const std::vector<Column> triggers = batch.columns(synthesize.triggers);
  const auto size = static_cast<Row>(batch.size());
  // For each row that leaves: the row that it comes from, and its place in the columns of
  // `Output::from` laid end to end.
  std::vector<Row> sources;
  std::vector<Row> places;
  for (Row row = 0; row < size; ++row) {
    for (Row variant = 0; variant <= triggers.size(); ++variant) {
      if (variant > 0 && !triggers[variant - 1].values<bool>()[row]) continue;
      sources.push_back(row);
      places.push_back((variant * size) + row);
    }
  }
  Batch rows = batch.select(std::move(sources));
  for (const Synthesize::Output& output : synthesize.outputs) {
    rows.set(output.id, take(concat(batch.columns(output.from)), places));
  }
  return rows;
}

}  // namespace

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

std::unique_ptr<Operator> make_synthesize(const Step& step) {
  return stateless_operator([&step](std::size_t /*input*/, Worker& /*worker*/, Receiver& next) {
    return for_each_batch([&step, &next](const Batch& batch) {
      next.push(with_added_rows(*step.as<Synthesize>(), batch));
    });
  });
}

}  // namespace headrace
