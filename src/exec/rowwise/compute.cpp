#include "plan/steps/compute.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

#include "column/print.h"
#include "cxl/evaluate.h"
#include "exec/rowwise/rowwise.h"
#include "exec/run.h"
#include "exec/tally.h"
#include "exec/worker.h"

namespace headrace {
namespace {

class ComputeOperator final : public Operator {
 public:
  ComputeOperator(Run& run, const Step& step)
      : run_(run), step_(step), statements_(step.as<Compute>()->statements) {}

  std::unique_ptr<Consumer> consumer(std::size_t /*input*/, Worker& worker,
                                     Receiver& next) override {
    announce_start();
    cxl::StatementOutput output = tracing();
    output.rows = [&next](Batch rows) { next.push(std::move(rows)); };
    output.checkpoint = [&worker] { worker.check_cancelled(); };
    return for_each_batch([this, &worker, output = std::move(output)](const Batch& batch) {
      RowFailures failures = cxl::execute(statements_, batch, output);
      if (!failures.empty()) trace_failed(batch, failures);
      worker.reject(step_, batch, std::move(failures));
    });
  }

  void finish(Outlet& /*outlet*/) override {
    announce_start();
    trace_all(Occasion::End, Batch(1));
    for (const auto& [message, rows] : warned_rows_) {
      report(run_, step_, {.subject = message, .rows = rows});
    }
  }

 private:
  using Occasion = cxl::Statement::Occasion;

  cxl::StatementOutput tracing() {
    return {.trace = [this](const cxl::Statement& statement,
                            const Column& values) { trace(statement, values); },
            .count =
                [this](const cxl::Statement& statement, std::size_t rows) {
                  const std::scoped_lock lock(counting_);
                  std::uint64_t& count = rows_seen_[&statement];
                  return std::exchange(count, count + rows);
                }};
  }

  void trace_all(Occasion occasion, const Batch& rows) {
    for (const cxl::Statement& statement : statements_) {
      if (statement.occasion == occasion) cxl::trace(statement, rows, tracing());
    }
  }

  void announce_start() {
    const std::scoped_lock lock(starting_);
    if (!std::exchange(has_started_, true)) trace_all(Occasion::Start, Batch(1));
  }

  void trace_failed(const Batch& batch, const RowFailures& failures) {
    if (!std::ranges::contains(statements_, Occasion::FailedRow, &cxl::Statement::occasion)) return;
    std::vector<Row> rows;
    for (Row row = 0; row < batch.size(); ++row) {
      if (failures.has(row)) rows.push_back(row);
    }
    trace_all(Occasion::FailedRow, batch.select(std::move(rows)));
  }

  void trace(const cxl::Statement& statement, const Column& values) {
    if (values.size() == 0) return;
    static std::mutex one_at_a_time;
    const std::scoped_lock lock(one_at_a_time);
    if (statement.level == kValidationLevel) {
      warned_rows_[statement.message] += values.size();
    } else if (run_.options().trace) {
      for (std::size_t row = 0; row < values.size(); ++row) {
        run_.options().trace(statement.level,
                             formatted("{}: {}{}", run_.node(step_).name, statement.message,
                                       printable(to_text(values.value(row)), 2000)));
      }
    }
  }

  Run& run_;
  const Step& step_;
  const cxl::Statements& statements_;
  std::map<std::string, std::uint64_t> warned_rows_;
  std::mutex starting_;
  bool has_started_ = false;
  std::mutex counting_;
  std::map<const cxl::Statement*, std::uint64_t> rows_seen_;
};

}  // namespace

std::unique_ptr<Operator> make_compute(Run& run, const Step& step) {
  return std::make_unique<ComputeOperator>(run, step);
}

}  // namespace headrace
