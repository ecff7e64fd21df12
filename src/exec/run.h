// What the operators of one attempt at a task share.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "base/memory.h"
#include "exec/operator.h"
#include "exec/run_options.h"
#include "exec/warnings.h"
#include "plan/plan.h"

namespace headrace {

class DeadLetters;
class KeyFilterBoard;
class Publisher;
class Rejections;
class SourceFindings;
class SpillSpace;
class ThreadPool;
struct TaskContext;

class Run {
 public:
  explicit Run(TaskContext& task);
  /// For other work on the task's files, with a plan and options of its own.
  Run(TaskContext& task, const Plan& plan, const RunOptions& options);
  ~Run();

  TaskContext& task() const { return task_; }
  const Plan& plan() const { return plan_; }
  const RunOptions& options() const { return options_; }
  unsigned threads() const { return options_.threads; }
  std::size_t batch_rows() const { return options_.batch_rows; }
  const PlannedNode& node(const Step& step) const { return plan().nodes[step.node]; }
  StepId id_of(const Step& step) const { return static_cast<StepId>(&step - plan().steps.data()); }
  /// The step whose pieces the stage in hand runs.
  StepId finishing() const { return finishing_; }

  /// The step's part of the memory limit, if it `holds_rows`. Besides that, each worker may hold a
  /// piece's worth of data for each step.
  MemoryAccount& memory(const Step& step) const;
  /// A step that finishes gives its share to the pool, so this must precede running the steps
  /// again.
  void divide_memory();
  SpillSpace& spill() const;
  SourceFindings& sources() const;
  Rejections& rejections() const;
  DeadLetters& dead_letters() const;
  Publisher& publisher() const;
  KeyFilterBoard& key_filters() const;
  Progress& progress() const { return *options().progress; }

  /// Thread-safe. Dropped if the run starts again, as it came from provisional rows.
  void warn(Warning warning);

  // For an operator's own work between stages.

  /// Runs `work(index, worker)` for each index below `count`, each as a piece.
  void parallel(std::size_t count, const std::function<void(std::size_t, Worker&)>& work);
  /// An outlet for pieces whose rows nothing takes.
  std::unique_ptr<Outlet> outlet_to_nowhere();
  /// An outlet into a helper operator that the caller owns. What that streams on is dropped.
  std::unique_ptr<Outlet> outlet_into(Operator& helper, std::size_t input = 0);
  /// As above, but what the helper streams on leaves by `onward`, in the same stage.
  std::unique_ptr<Outlet> outlet_through(Operator& helper, std::size_t input, Outlet& onward);
  /// Throws if the run was interrupted.
  void check_interrupted() const;

  // For the executor.

  ThreadPool& pool() const;
  void begin_finishing(StepId step) { finishing_ = step; }
  const Warnings& warnings() const;
  std::uint64_t next_piece() const { return next_piece_; }

 private:
  friend class Stage;
  struct State;

  TaskContext& task_;
  const Plan& plan_;
  const RunOptions& options_;
  std::unique_ptr<State> state_;
  std::uint64_t next_piece_;
  StepId finishing_ = 0;
};

}  // namespace headrace
