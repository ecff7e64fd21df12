#pragma once

#include <memory>
#include <span>

#include "column/batch.h"
#include "column/row_failures.h"
#include "plan/function_body.h"
#include "plan/steps/call.h"

namespace headrace {

class CallJournal;
class Run;
class Worker;

/// The given items of `input`, which ascend.
BodyInput select_items(const BodyInput& input, Rows items);

/// Calls a step's body, and holds it to what the step declares. Thread-safe.
class BodyCaller {
 public:
  BodyCaller(Run& run, const Step& step, BodyForm form);
  ~BodyCaller();

  /// `parts` hold the rows in sequence. The result has the declared columns, and its failures
  /// ascend. If the body cannot go on, this raises.
  BodyResult call(std::span<const Batch> parts, std::vector<Row> group_ends, Worker& worker);

  /// As in `RunningBody`.
  std::shared_ptr<void> prepare_thread() const { return running_->prepare_thread(); }

  /// Rejects rows of `batch`. If that ends the run, its error has `cause` nested in it.
  void reject(const Batch& batch, RowFailures failures, const std::exception_ptr& cause,
              Worker& worker) const;

  /// Whether rows after a failed one are still wanted.
  bool continues() const { return setting_.continues; }

 private:
  BodyResult answer(const BodyInput& input, Worker& worker);
  BodyResult find_failed_rows(const BodyInput& input, Worker& worker);
  BodyResult call_once(const BodyInput& input, Worker& worker);
  void check_shape(const BodyInput& input, const BodyResult& result) const;
  void apply_rules(BodyResult& result) const;
  BodyResult nulls(std::size_t rows) const;
  [[noreturn]] void fail(std::string_view why, const std::exception_ptr& cause = {}) const;

  Run& run_;
  const Step& step_;
  const BodyStep& body_;
  BodySetting setting_;
  std::unique_ptr<RunningBody> running_;
  CallJournal* journal_ = nullptr;
};

}  // namespace headrace
