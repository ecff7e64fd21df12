// What the operators of one attempt at a plan share.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "base/memory.h"
#include "exec/operator.h"
#include "exec/run_options.h"
#include "plan/plan.h"

namespace headrace {

class DeadLetters;
class Publisher;
class Rejections;
class SourceFindings;
class SpillSpace;
class ThreadPool;
struct TaskShare;

class Run {
 public:
  /// What lasts from one attempt to the next.
  struct Shared {
    const Plan& plan;
    const RunOptions& options;  ///< With every default filled in.
    ThreadPool& pool;
    SpillSpace& spill;
    SourceFindings& sources;
    Rejections& rejections;
    /// Set if the plan is one task's part of a larger one.
    TaskShare* share = nullptr;
  };

  explicit Run(const Shared& shared);
  ~Run();

  const Plan& plan() const { return shared_.plan; }
  const RunOptions& options() const { return shared_.options; }
  unsigned threads() const { return shared_.options.threads; }
  std::size_t batch_rows() const { return shared_.options.batch_rows; }
  const PlannedNode& node(const Step& step) const { return plan().nodes[step.node]; }
  StepId id_of(const Step& step) const { return static_cast<StepId>(&step - plan().steps.data()); }
  /// The step whose pieces the stage in hand runs.
  StepId finishing() const { return finishing_; }

  /// The step's part of the memory limit, if it `holds_rows`. Besides that, each worker may hold a
  /// piece's worth of data for each step.
  MemoryAccount& memory(const Step& step) const;
  SpillSpace& spill() const { return shared_.spill; }
  SourceFindings& sources() const { return shared_.sources; }
  Rejections& rejections() const { return shared_.rejections; }
  TaskShare* share() const { return shared_.share; }
  DeadLetters& dead_letters() const;
  Publisher& publisher() const;
  Progress& progress() const { return *options().progress; }

  /// Thread-safe. Dropped if the run starts again, as it came from provisional rows.
  void warn(Diagnostic warning);

  // For an operator's own work between stages.

  /// Runs `work(index, worker)` for each index below `count`, each as a piece.
  void parallel(std::size_t count, const std::function<void(std::size_t, Worker&)>& work);
  /// An outlet into a helper operator that the caller owns. What that streams on is dropped.
  std::unique_ptr<Outlet> outlet_into(Operator& helper, std::size_t input = 0);
  /// As above, but what the helper streams on leaves by `onward`, in the same stage.
  std::unique_ptr<Outlet> outlet_through(Operator& helper, std::size_t input, Outlet& onward);
  /// Throws if the run was interrupted.
  void check_interrupted() const;

  // For the executor.

  ThreadPool& pool() const { return shared_.pool; }
  void begin_finishing(StepId step) { finishing_ = step; }
  std::vector<Diagnostic> take_warnings();
  std::uint64_t next_piece() const { return next_piece_; }

 private:
  friend class Stage;
  struct State;

  Shared shared_;
  std::unique_ptr<State> state_;
  std::uint64_t next_piece_ = 1;
  StepId finishing_ = 0;
};

}  // namespace headrace
