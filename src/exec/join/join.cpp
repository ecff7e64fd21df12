// The build side is kept until it ends. If its table then fits in memory, driver rows stream past
// it; otherwise a SpilledJoin takes both sides.

#include <algorithm>
#include <atomic>
#include <mutex>
#include <optional>
#include <utility>

#include "exec/join/match_reports.h"
#include "exec/join/probe.h"
#include "exec/join/spilled_join.h"
#include "exec/operators.h"
#include "exec/run.h"
#include "exec/worker.h"
#include "plan/steps/join.h"

namespace headrace {
namespace {

class JoinOperator final : public Operator {
 public:
  JoinOperator(Run& run, const Step& step)
      : run_(run),
        shape_(step, run.plan().columns),
        reports_(run, step, shape_.join.rules),
        store_(std::make_unique<BatchStore>(run.spill(), run.memory(step))),
        reservation_(run.memory(step)) {}

  std::unique_ptr<Consumer> consumer(std::size_t input, Worker& worker, Receiver& next) override {
    if (input == Join::kBuild) {
      return for_each_batch([this, &worker, numbering = Numbering()](const Batch& batch) mutable {
        add_build_rows(shape_.renamed(batch), worker, numbering);
      });
    }
    if (spilled_) return spilled_->driver_consumer(worker);
    return for_each_batch(
        [this, &worker, numbering = Numbering(),
         reporter = Reporter(shape_, reports_, worker, next)](Batch batch) mutable {
          if (shape_.step.wanted.contains(shape_.join.position))
            batch.set(shape_.join.position, numbering.take_column(worker, batch.size()));
          Probe(shape_, *table_, batch, worker, reporter).run();
        });
  }

  void end_input(std::size_t input) override {
    if (input != Join::kBuild) return;
    std::ranges::sort(build_, {}, &Stored::position);
    Tickets build;
    std::size_t stored_bytes = 0;
    for (const Stored& stored : std::exchange(build_, {})) {
      build.push_back(stored.ticket);
      stored_bytes += stored.ticket.bytes;
    }
    if (build.empty() || (may_fit() && reservation_.try_resize(table_bytes_ - stored_bytes))) {
      table_.emplace(run_, shape_, *store_, build);
      reservation_.resize(table_bytes_);
      run_.memory(shape_.step).trim();
    } else {
      store_->spill_all();
      spilled_.emplace(run_, shape_, std::move(store_), build);
    }
  }

  void finish(Outlet& outlet) override {
    if (spilled_) {
      const auto report =
          stateless_operator([this](std::size_t /*input*/, Worker& worker, Receiver& next) {
            return std::make_unique<Reporter>(shape_, reports_, worker, next);
          });
      spilled_->finish(*run_.outlet_through(*report, 0, outlet));
    } else if (keeps_unpaired_build(shape_.join.kind)) {
      outlet.drain(numbered_pieces(table_->batches(),
                                   [this](std::size_t i, Worker& /*worker*/, Receiver& next) {
                                     table_->give_unpaired(i, next);
                                   }));
    }
    spilled_.reset();
    table_.reset();
    reservation_.resize(0);
  }

 private:
  struct Stored {
    std::int64_t position = 0;
    BatchStore::Ticket ticket;
  };

  bool may_fit() const { return run_.memory(shape_.step).try_extend(table_bytes_); }

  void add_build_rows(Batch rows, const Worker& worker, Numbering& numbering) {
    if (keeps_unpaired_build(shape_.join.kind)) {
      rows.set(shape_.join.position, numbering.take_column(worker, rows.size()));
    } else {
      const SideKeys keys = shape_.evaluate_keys(rows, JoinSide::Build);
      const RowMask& useless = keys.doubtful.empty() ? keys.excluded : keys.ruled_out;
      if (std::ranges::contains(useless, 1)) rows = rows.select(rows_outside(useless, rows.size()));
    }
    if (rows.empty()) return;
    const BatchStore::Ticket ticket = may_fit() ? store_->put(rows) : store_->spill(rows);
    table_bytes_ += shape_.table_bytes(ticket.rows, ticket.bytes);
    const std::scoped_lock lock(mutex_);
    build_.push_back({numbering.take(worker, 1), ticket});
  }

  Run& run_;
  JoinShape shape_;
  MatchReports reports_;
  std::unique_ptr<BatchStore> store_;
  Reservation reservation_;

  std::mutex mutex_;
  std::vector<Stored> build_;
  std::atomic<std::size_t> table_bytes_ = 0;

  // One of these, once the build side has ended.
  std::optional<BuildTable> table_;
  std::optional<SpilledJoin> spilled_;
};

}  // namespace

std::unique_ptr<Operator> make_join(Run& run, const Step& step) {
  return std::make_unique<JoinOperator>(run, step);
}

}  // namespace headrace
