#include "plan/steps/compute.h"

#include <map>
#include <mutex>

#include "column/print.h"
#include "cxl/evaluate.h"
#include "exec/profiler.h"
#include "exec/rowwise/rowwise.h"
#include "exec/run.h"
#include "exec/tally.h"
#include "exec/worker.h"

namespace headrace {
namespace {

class ComputeOperator final : public Operator {
 public:
  ComputeOperator(Run& run, const Step& step) : run_(run), step_(step) {}

  std::unique_ptr<Consumer> consumer(std::size_t /*input*/, Worker& worker,
                                     Receiver& next) override {
    const cxl::Statements& statements = step_.as<Compute>()->statements;
    cxl::StatementOutput output{
        .rows = [&next](Batch rows) { next.push(std::move(rows)); },
        .trace = [this](const cxl::Statement& statement,
                        const Column& values) { trace(statement, values); }};
    if (Profiler* const profiler = run_.options().profiler) {
      output.dropped = [=, this, &worker, &statements](const cxl::Statement& filter,
                                                       std::size_t rows) {
        profiler->add_dropped(worker.index(), run_.id_of(step_),
                              static_cast<std::size_t>(&filter - statements.data()), rows);
      };
    }
    return for_each_batch(
        [this, &worker, &statements, output = std::move(output)](const Batch& batch) {
          worker.reject(step_, batch, cxl::execute(statements, batch, output));
        });
  }

  void finish(Outlet& /*outlet*/) override {
    for (const auto& [message, rows] : warned_rows_) {
      report(run_, step_, {.subject = message, .rows = rows});
    }
  }

 private:
  void trace(const cxl::Statement& statement, const Column& values) {
    if (values.size() == 0) return;
    static std::mutex one_at_a_time;
    const std::scoped_lock lock(one_at_a_time);
    if (statement.level == kValidationLevel) {
      warned_rows_[statement.message] += values.size();
    } else if (run_.options().trace) {
      for (std::size_t row = 0; row < values.size(); ++row) {
        run_.options().trace(statement.level,
                             formatted("{}: {}", run_.node(step_).name,
                                       printable(to_text(values.value(row)), 2000)));
      }
    }
  }

  Run& run_;
  const Step& step_;
  std::map<std::string, std::uint64_t> warned_rows_;
};

}  // namespace

std::unique_ptr<Operator> make_compute(Run& run, const Step& step) {
  return std::make_unique<ComputeOperator>(run, step);
}

}  // namespace headrace
