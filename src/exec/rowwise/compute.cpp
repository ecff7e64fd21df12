#include "plan/steps/compute.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "column/print.h"
#include "cxl/evaluate.h"
#include "exec/batch_bytes.h"
#include "exec/profiler.h"
#include "exec/rowwise/rowwise.h"
#include "exec/run.h"
#include "exec/tally.h"
#include "exec/worker.h"

namespace headrace {
namespace {

bool expands(const cxl::Statements& statements) {
  return std::ranges::contains(statements, cxl::Statement::Action::Expand, &cxl::Statement::action);
}

/// The bytes that the statements add to each row. A copy of a column adds none.
std::size_t added_bytes(const cxl::Statements& statements, const ColumnCatalog& columns) {
  ColumnSet made;
  for (const cxl::Statement& statement : statements) {
    if (statement.action == cxl::Statement::Action::Assign && statement.expr->op != cxl::Op::Column)
      made.insert(statement.target);
  }
  return slot_bytes(made, columns);
}

class ComputeOperator final : public Operator {
 public:
  ComputeOperator(Run& run, const Step& step)
      : run_(run),
        step_(step),
        statements_(step.as<Compute>()->statements),
        expands_(expands(statements_)),
        most_rows_(rows_that_fit(run, added_bytes(statements_, run.plan().columns))) {}

  std::unique_ptr<Consumer> consumer(std::size_t /*input*/, Worker& worker,
                                     Receiver& next) override {
    cxl::StatementOutput output{
        .rows = [this, &worker, &next](Batch rows) { give(std::move(rows), worker, next); },
        .trace = [this](const cxl::Statement& statement,
                        const Column& values) { trace(statement, values); }};
    if (Profiler* const profiler = run_.options().profiler) {
      output.dropped = [this, profiler, &worker](const cxl::Statement& filter,
                                                       std::size_t rows) {
        profiler->add_dropped(worker.index(), run_.id_of(step_),
                              static_cast<std::size_t>(&filter - statements_.data()), rows);
      };
    }
    return for_each_batch([this, &worker, output = std::move(output)](const Batch& batch) {
      in_slices(batch, most_rows_, [&](const Batch& rows) {
        worker.reject(step_, rows, cxl::execute(statements_, rows, output));
      });
    });
  }

  void finish(Outlet& /*outlet*/) override {
    for (const auto& [message, rows] : warned_rows_) {
      report(run_, step_, {.subject = message, .rows = rows});
    }
  }

 private:
  /// `emit each` repeats all that a row carries.
  void give(Batch rows, const Worker& worker, Receiver& next) const {
    if (!expands_) return next.push(std::move(rows));
    rows.keep(step_.wanted);
    push_by_weight(rows, row_weights(rows, rows.ids()), worker, next);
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
                             formatted("{}: {}", run_.node(step_).name,
                                       printable(to_text(values.value(row)), 2000)));
      }
    }
  }

  Run& run_;
  const Step& step_;
  const cxl::Statements& statements_;
  bool expands_;
  std::size_t most_rows_;
  std::map<std::string, std::uint64_t> warned_rows_;
};

}  // namespace

std::unique_ptr<Operator> make_compute(Run& run, const Step& step) {
  return std::make_unique<ComputeOperator>(run, step);
}

}  // namespace headrace
