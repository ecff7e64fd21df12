#include "exec/worker.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "exec/failure/dead_letters.h"
#include "exec/failure/row_error.h"
#include "exec/failure/sample_doubts.h"
#include "exec/run.h"
#include "exec/stage.h"
#include "exec/task_share.h"
#include "plan/steps/call.h"

namespace headrace {
namespace {

/// If an exception is being handled, it is the cause, and is nested in the error.
std::exception_ptr as_exception(Diagnostic diagnostic) {
  if (!std::current_exception()) return std::make_exception_ptr(Error(std::move(diagnostic)));
  try {
    std::throw_with_nested(Error(std::move(diagnostic)));
  } catch (...) {
    return std::current_exception();
  }
}

}  // namespace

void Worker::reject(const Step& step, const Batch& batch, RowFailures failures) {
  if (failures.empty()) return;
  const std::optional<std::string> doubt = doubt_about_rows(run_, step);
  if (!doubt && run_.dead_letters().accepts(step)) {
    run_.dead_letters().add(*this, step, batch, std::move(failures));
    return;
  }
  const RowFailure& first = *std::ranges::min_element(failures.all(), {}, &RowFailure::row);
  const StepId id = run_.id_of(step);
  const Plan& whole = whole_plan(run_);
  Diagnostic error = row_error(whole, whole.steps[id], batch, first);
  if (doubt) {
    // Under `fail_fast` a body's step does not go on after a failure.
    if (whole.settings.errors.continues || body_step(step) == nullptr)
      return run_.warn(doubtful_failure(run_, step, *doubt, error));
    error.note(formatted("{} in this sample, so a run may not fail here", *doubt));
  }
  stage_.fail({piece_, batch.ordinal(first.row), id}, as_exception(std::move(error)),
              step.failure.ends_at_limit);
}

void Worker::fail(const Step& step, std::uint64_t ordinal, Diagnostic diagnostic) {
  stage_.fail({piece_, ordinal, run_.id_of(step)},
              std::make_exception_ptr(Error(std::move(diagnostic))), false);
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
