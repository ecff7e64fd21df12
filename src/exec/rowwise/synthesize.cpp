#include "plan/steps/synthesize.h"

#include "exec/operators.h"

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

std::unique_ptr<Operator> make_synthesize(const Step& step) {
  return stateless_operator([&step](std::size_t /*input*/, Worker& /*worker*/, Receiver& next) {
    return for_each_batch([&step, &next](const Batch& batch) {
      next.push(with_added_rows(*step.as<Synthesize>(), batch));
    });
  });
}

}  // namespace headrace
