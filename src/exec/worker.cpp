#include "exec/worker.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "exec/failure/dead_letters.h"
#include "exec/failure/row_error.h"
#include "exec/failure/sample_doubts.h"
#include "exec/run.h"
#include "exec/stage.h"
#include "exec/task.h"
#include "plan/steps/call.h"

namespace headrace {

void Worker::reject(const Step& step, const Batch& batch, RowFailures failures) {
  if (failures.empty()) return;
  const std::optional<std::string> doubt = doubt_about_rows(run_, step);
  const Plan& whole = run_.task().whole;
  const bool continues = whole.settings.errors.continues;
  if (!doubt && continues && !step.failure.category.empty())
    return run_.dead_letters().add(*this, step, batch, std::move(failures));

  const RowFailure& first = *std::ranges::min_element(failures.all(), {}, &RowFailure::row);
  Failure failure = failure_at(step, batch, first.row,
                               row_error(whole, whole.steps[run_.id_of(step)], batch, first),
                               origin_of(step.failure.origin, batch, first.row));
  if (doubt) {
    // Under `fail_fast` a body's step does not go on after a failure.
    if (continues || body_step(step) == nullptr)
      return run_.warn(doubtful_failure(run_, step, *doubt, *failure.diagnostic));
    failure.diagnostic->note(formatted("{} in this sample, so a run may not fail here", *doubt));
  }
  failure.cause = {std::current_exception()};
  stage_.fail(std::move(failure), step.failure.ends_at_limit);
}

void Worker::fail(const Step& step, const Batch& batch, Row row, Diagnostic diagnostic,
                  std::optional<Origin> origin) {
  stage_.fail(failure_at(step, batch, row, std::move(diagnostic), origin), false);
}

Failure Worker::failure_at(const Step& step, const Batch& batch, Row row, Diagnostic diagnostic,
                           std::optional<Origin> origin) const {
  Failure failure{.diagnostic = std::move(diagnostic),
                  .position = {piece_, batch.ordinal(row)},
                  .step = run_.id_of(step)};
  if (origin) {
    failure.diagnostic->on_row(origin->row);
    failure.file = origin->file;
  }
  const ColumnSet keys(column_ids(run_.task().failure_order));
  if (!keys.empty() && batch.ids().covers(keys)) {
    failure.order_key = batch.slice(row, 1);
    failure.order_key.keep(keys);
    failure.order_key.compact();
  }
  return failure;
}

void Worker::stop_after(std::uint64_t ordinal) { stage_.stop({piece_, ordinal}); }

void Worker::check_cancelled() const { stage_.check_cancelled(piece_); }

std::int64_t Numbering::take(const Worker& worker, std::size_t rows) {
  constexpr int kCountBits = 34;
  if (std::exchange(piece_, worker.piece()) != worker.piece()) count_ = 0;
  HEADRACE_CHECK((count_ + rows) >> kCountBits == 0 && piece_ >> (63 - kCountBits) == 0);
  return static_cast<std::int64_t>((piece_ << kCountBits) | std::exchange(count_, count_ + rows));
}

Column Numbering::take_column(const Worker& worker, std::size_t rows) {
  Column positions = Column::allocate(Kind::Int, rows);
  const std::span<std::int64_t> values = positions.mutable_values<std::int64_t>();
  std::iota(values.begin(), values.end(), take(worker, rows));
  return positions;
}

}  // namespace headrace
