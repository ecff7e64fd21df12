#include "exec/body/body_caller.h"

#include <algorithm>
#include <utility>

#include "exec/body/body_operators.h"
#include "exec/body/call_journal.h"
#include "exec/failure/rejections.h"
#include "exec/memory_shares.h"
#include "exec/profiler.h"
#include "exec/run.h"
#include "exec/worker.h"
#include "format/typed/conform.h"
#include "plan/steps/pass_through.h"

namespace headrace {
namespace {

Column joined(std::span<const Batch> parts, ColumnId id) {
  if (parts.size() == 1) return parts.front()[id];
  std::vector<Column> columns;
  columns.reserve(parts.size());
  for (const Batch& part : parts) columns.push_back(part[id]);
  return concat(columns);
}

/// The error of a body always has a nested exception, by which callers tell it from other errors.
[[noreturn]] void throw_cause(const std::exception_ptr& cause, const std::string& message) {
  if (cause) std::rethrow_exception(cause);
  throw BodyError(message);
}

[[noreturn]] void raise_with_cause(const Diagnostic& error, const std::exception_ptr& cause) {
  try {
    throw_cause(cause, error.message);
  } catch (...) {
    std::throw_with_nested(Error(error));
  }
}

bool failed_whole(const BodyResult& result) {
  return !result.failures.empty() && result.failures.front().item == kNoRow;
}

BodyInput slice(const BodyInput& input, std::size_t first, std::size_t rows) {
  BodyInput part{.rows = rows};
  for (const Column& column : input.columns) part.columns.push_back(column.slice(first, rows));
  return part;
}

/// Leaves the groups that have a failure without rows.
void drop_failed_groups(BodyResult& result) {
  std::vector<Row> kept;
  Row first = 0;
  auto failure = result.failures.begin();
  for (Row group = 0; group < result.group_ends.size(); ++group) {
    const bool failed = failure != result.failures.end() && failure->item == group;
    for (Row row = first; !failed && row < result.group_ends[group]; ++row) kept.push_back(row);
    first = std::exchange(result.group_ends[group], static_cast<Row>(kept.size()));
    if (failed) ++failure;
  }
  for (Column& column : result.columns) column = take(column, kept);
}

}  // namespace

bool has_impure_body(const Plan& plan) {
  return std::ranges::any_of(plan.schedule, [&](StepId id) {
    const BodyStep* const call = body_step(plan.steps[id]);
    return call != nullptr && !call->pure;
  });
}

RunOptions with_batches_for_bodies(RunOptions options, const Plan& plan) {
  // numpy hands the GIL over at each operation, which costs as much as thousands of rows do. With
  // many more than this, its arrays would leave the cache.
  constexpr std::size_t kRowsWorthACall = 32'768;
  if (options.batch_rows != 0 || plan.settings.batch_rows) return options;
  for (const StepId id : plan.schedule) {
    if (body_step(plan.steps[id]) == nullptr) continue;
    const Call* const call = plan.steps[id].as<Call>();
    const std::size_t wanted = call != nullptr && !call->opaque
                                   ? std::max(kRowsWorthACall, call->batch_rows)
                                   : kSmallBatchRows;
    options.batch_rows = std::max(options.batch_rows, wanted);
  }
  return options;
}

BodyInput select_items(const BodyInput& input, Rows items) {
  BodyInput chosen;
  std::vector<Row> rows;
  for (const Row item : items) {
    if (input.group_ends.empty()) {
      rows.push_back(item);
      continue;
    }
    const Row first = item == 0 ? 0 : input.group_ends[item - 1];
    for (Row row = first; row < input.group_ends[item]; ++row) rows.push_back(row);
    chosen.group_ends.push_back(static_cast<Row>(rows.size()));
  }
  chosen.rows = rows.size();
  for (const Column& column : input.columns) chosen.columns.push_back(take(column, rows));
  if (input.undeclared) chosen.undeclared = take(*input.undeclared, rows);
  return chosen;
}

BodyCaller::BodyCaller(Run& run, const Step& step, BodyForm form)
    : run_(run),
      step_(step),
      body_(*body_step(step)),
      setting_{.node = run.node(step).name,
               .form = form,
               .writes = body_.writes,
               .pure = body_.pure,
               .processes = body_.processes,
               .now = run.plan().now,
               .continues = run.plan().settings.errors.continues,
               .interrupted = run.options().interrupted} {
  if (!body_.body) {
    Diagnostic::error("E430",
                      formatted("`{}` calls the Python function `{}`, which cannot be run here",
                                setting_.node, printable(body_.function)))
        .at(run.node(step).span)
        .help("run the pipeline with `headrace run`, or load it in Python")
        .raise();
  }
  for (const ColumnId id : body_.reads) setting_.reads.push_back(run.plan().columns[id]);
  const auto is_gate = [&](StepId id) { return run.plan().steps[id].as<Gate>() != nullptr; };
  if (!body_.pure && std::ranges::any_of(run.plan().schedule, is_gate)) {
    journal_ = &run.rejections().journal(run.id_of(step));
    journal_->start_attempt();
  }
  try {
    running_ = body_.body->start(setting_);
  } catch (const BodyError& error) {
    raise_with_cause(
        Diagnostic::error("E430", formatted("the body of `{}` cannot be used: {}", setting_.node,
                                            printable(error.what(), 2000)))
            .at(run.node(step).span),
        error.cause());
  }
}

BodyCaller::~BodyCaller() = default;

BodyResult BodyCaller::call(std::span<const Batch> parts, std::vector<Row> group_ends,
                            Worker& worker) {
  BodyInput input{.group_ends = std::move(group_ends)};
  for (const Batch& part : parts) input.rows += part.size();
  for (const ColumnId id : body_.reads) input.columns.push_back(joined(parts, id));
  if (const Call* call = step_.as<Call>(); call != nullptr && call->extras) {
    input.undeclared = joined(parts, *call->extras);
  }
  if (journal_ == nullptr) return answer(input, worker);

  std::vector<Column> identity;
  if (step_.failure.origin) identity.push_back(joined(parts, *step_.failure.origin));
  for (const Field& key : step_.failure.correlation_key) identity.push_back(joined(parts, key.id));
  return journal_->recall_or_call(input, identity, setting_.writes,
                                  [&](const BodyInput& unseen) { return answer(unseen, worker); });
}

BodyResult BodyCaller::answer(const BodyInput& input, Worker& worker) {
  BodyResult result = call_once(input, worker);
  if (!failed_whole(result)) return result;
  const BodyFailure& failure = result.failures.front();
  if (!body_.pure) {
    constexpr std::string_view kNoLetter =
        "; only a `pure` body is called again, to find the rows that are due a dead letter";
    fail(failure.message + std::string(setting_.continues ? kNoLetter : ""), failure.cause);
  }
  BodyResult located = find_failed_rows(input, worker);
  if (input.rows == 1) located.failures = {{0, failure.message, failure.cause}};
  // No row fails alone, so the body is less pure than it says.
  if (located.failures.empty()) fail(failure.message, failure.cause);
  return located;
}

/// For a batch that failed as a whole. Each result of a pure body depends on one row, so halving
/// finds the rows at fault, and the same ones however the rows were batched.
BodyResult BodyCaller::find_failed_rows(const BodyInput& input, Worker& worker) {
  if (input.rows == 1) return nulls(1);
  const std::size_t half = input.rows / 2;
  BodyResult front = answer(slice(input, 0, half), worker);
  BodyResult back = front.failures.empty() || setting_.continues
                        ? answer(slice(input, half, input.rows - half), worker)
                        : nulls(input.rows - half);
  for (std::size_t i = 0; i < front.columns.size(); ++i) {
    front.columns[i] = concat(std::array{front.columns[i], back.columns[i]});
  }
  for (BodyFailure& failure : back.failures) {
    failure.item += static_cast<Row>(half);
    failure.cause = front.failures.empty() ? failure.cause : nullptr;
    front.failures.push_back(std::move(failure));
  }
  return front;
}

BodyResult BodyCaller::call_once(const BodyInput& input, Worker& worker) {
  worker.check_cancelled();
  try {
    BodyResult result = running_->call(input);
    run_.check_interrupted();
    if (Profiler* profiler = run_.options().profiler) {
      profiler->add_body_time(worker.index(), run_.id_of(step_), result.time);
    }
    if (failed_whole(result)) return result;
    check_shape(input, result);
    apply_rules(result);
    return result;
  } catch (const Error&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const BodyError& error) {
    fail(error.what(), error.cause());
  } catch (const std::exception& error) {
    fail(error.what(), std::current_exception());
  }
}

void BodyCaller::check_shape(const BodyInput& input, const BodyResult& result) const {
  HEADRACE_CHECK(result.group_ends.size() == input.group_ends.size());
  if (result.columns.size() != body_.writes.size()) {
    fail(formatted("it gave {}, but declares {}", counted(result.columns.size(), "column"),
                   body_.writes.size()));
  }
  const std::size_t rows = result.group_ends.empty() ? input.rows : result.group_ends.back();
  for (std::size_t i = 0; i < body_.writes.size(); ++i) {
    const Field& field = body_.writes[i];
    const Column& column = result.columns[i];
    if (column.size() != rows) {
      fail(formatted("its result has the wrong length: {} of `{}` for {}",
                     counted(column.size(), "value"), field.name, counted(rows, "row")));
    }
  }
}

/// A value that breaks a rule of its column, such as a null, fails its row or its group.
void BodyCaller::apply_rules(BodyResult& result) const {
  RowFailures broken;
  for (std::size_t i = 0; i < result.columns.size(); ++i) {
    result.columns[i] = conform(as_declared(body_.writes[i], std::move(result.columns[i])),
                                body_.declared, i, broken);
  }
  for (RowFailure& failure : broken.all()) {
    const std::vector<Row>& ends = result.group_ends;
    const Row item =
        ends.empty() ? failure.row
                     : static_cast<Row>(std::ranges::upper_bound(ends, failure.row) - ends.begin());
    result.failures.push_back({.item = item,
                               .message = "in the body's result, " + failure.message,
                               .field = std::move(failure.field)});
  }
  std::ranges::stable_sort(result.failures, {}, &BodyFailure::item);
  const auto repeats = std::ranges::unique(result.failures, {}, &BodyFailure::item);
  result.failures.erase(repeats.begin(), repeats.end());
  if (!result.group_ends.empty() && !result.failures.empty()) drop_failed_groups(result);
}

BodyResult BodyCaller::nulls(std::size_t rows) const {
  BodyResult result;
  for (const Field& field : body_.writes) {
    result.columns.push_back(Column::nulls(field.type.kind, rows));
  }
  return result;
}

void BodyCaller::reject(const Batch& batch, RowFailures failures, const std::exception_ptr& cause,
                        Worker& worker) const {
  if (setting_.continues) return worker.reject(step_, batch, std::move(failures));
  try {
    throw_cause(cause, failures.all().front().message);
  } catch (...) {
    worker.reject(step_, batch, std::move(failures));
  }
}

void BodyCaller::fail(std::string_view why, const std::exception_ptr& cause) const {
  Diagnostic error = Diagnostic::error(
      "E431", formatted("the body of `{}` failed: {}", setting_.node, printable(why, 2000)));
  error.at(run_.node(step_).span).exits(ExitCode::Data);
  raise_with_cause(error, cause);
}

}  // namespace headrace
