// The build side is kept until it ends. If its table then fits in memory, driver rows stream past
// it; otherwise a SpilledJoin takes both sides.
#include <algorithm>
#include <atomic>
#include <mutex>
#include <optional>
#include <utility>

#include "exec/join/join_operators.h"
#include "exec/join/match_reports.h"
#include "exec/join/probe.h"
#include "exec/join/spilled_join.h"
#include "exec/run.h"
#include "exec/worker.h"

namespace headrace {
namespace {

/// Puts a Reporter behind the rows of a spilled join.
class Reporting final : public Operator {
 public:
  Reporting(const JoinShape& shape, const MatchReports& reports)
      : shape_(shape), reports_(reports) {}

  std::unique_ptr<Consumer> consumer(std::size_t /*input*/, Worker& worker,
                                     Receiver& next) override {
    return std::make_unique<Reporter>(shape_, reports_, worker, next);
  }

 private:
  const JoinShape& shape_;
  const MatchReports& reports_;
};

class JoinOperator final : public Operator {
 public:
  JoinOperator(Run& run, const Step& step)
      : run_(run),
        shape_(step, run.plan().columns),
        reports_(run, step, shape_.join.rules),
        store_(std::make_unique<BatchStore>(run.spill(), run.memory(step))),
        reservation_(run.memory(step)) {}

  std::unique_ptr<Consumer> consumer(std::size_t input, Worker& worker, Receiver& next) override {
    if (input == Join::kBuild) return std::make_unique<BuildIntake>(*this, worker);
    if (spilled_) return spilled_->driver_consumer(worker);
    return std::make_unique<Prober>(*this, worker, next);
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
      Reporting reporting(shape_, reports_);
      spilled_->finish(*run_.outlet_through(reporting, 0, outlet));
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

  class BuildIntake final : public Consumer {
   public:
    BuildIntake(JoinOperator& join, Worker& worker) : join_(join), worker_(worker) {}

    void push(Batch batch) override {
      const JoinShape& shape = join_.shape_;
      Batch rows = shape.renamed(batch);
      if (keeps_unpaired_build(shape.join.kind)) {
        rows.set(shape.join.position, numbering_.take_column(worker_, rows.size()));
      } else {
        rows = without_useless_rows(std::move(rows));
      }
      if (!rows.empty()) join_.keep(rows, numbering_.take(worker_, 1));
    }

   private:
    Batch without_useless_rows(Batch rows) const {
      const SideKeys keys = join_.shape_.evaluate_keys(rows, JoinSide::Build);
      const RowMask& useless = keys.doubtful.empty() ? keys.excluded : keys.ruled_out;
      if (!std::ranges::contains(useless, 1)) return rows;
      return rows.select(rows_outside(useless, rows.size()));
    }

    JoinOperator& join_;
    Worker& worker_;
    Numbering numbering_;
  };

  class Prober final : public Consumer {
   public:
    Prober(JoinOperator& join, Worker& worker, Receiver& next)
        : join_(join), worker_(worker), reporter_(join.shape_, join.reports_, worker, next) {}

    void push(Batch batch) override {
      const JoinShape& shape = join_.shape_;
      if (shape.step.wanted.contains(shape.join.position)) {
        batch.set(shape.join.position, numbering_.take_column(worker_, batch.size()));
      }
      Probe(shape, *join_.table_, batch, worker_, reporter_).run();
    }

   private:
    JoinOperator& join_;
    Worker& worker_;
    Numbering numbering_;
    Reporter reporter_;
  };

  bool may_fit() const { return run_.memory(shape_.step).try_extend(table_bytes_); }

  void keep(const Batch& rows, std::int64_t position) {
    const BatchStore::Ticket ticket = may_fit() ? store_->put(rows) : store_->spill(rows);
    table_bytes_ += shape_.table_bytes(ticket.rows, ticket.bytes);
    const std::scoped_lock lock(mutex_);
    build_.push_back({position, ticket});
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
