// Running a plan on many processes that share storage.
//
// The coordinator, in the calling process, cuts the plan into stages and hands their tasks to a
// TaskRunner, a round at a time. A ClusterWorker in each other process runs them. Jobs, tasks and
// results are small, opaque bytes; rows pass through files in the spill folder.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "exec/execute.h"
#include "plan/explain/explain.h"

namespace headrace {

struct Graph;
struct PlanOptions;

struct ClusterOptions {
  /// Each runs one task at a time, on all its threads and within the whole memory limit.
  unsigned workers = 1;
  /// Of the worker that has the fewest. `RunOptions::threads` and the pipeline's setting win.
  unsigned threads = 1;
  /// If set, input is cut into pieces of this size, each a task, and no crossing counts as small.
  std::uint64_t piece_bytes = 0;
  /// The least that a worker's container allows it, which bounds the default memory limit.
  std::optional<std::uint64_t> memory = {};
};

/// Gets tasks to workers. All calls come from the coordinator's thread, and any may throw.
class TaskRunner {
 public:
  struct Finished {
    std::size_t index = 0;  ///< In its round.
    std::string result;
  };

  virtual ~TaskRunner() = default;
  /// Called first. Has every worker make its ClusterWorker, and returns what each `check` said.
  /// A worker that joins later makes its own when its first task arrives.
  virtual std::vector<std::string> start(const std::string& job) = 0;
  /// Starts a round, once the one before has finished or been cancelled. A task may be run any
  /// number of times, even at once.
  virtual void submit(std::vector<std::string> tasks) = 0;
  /// The tasks that have newly finished, each once. Returns as soon as there is one, and otherwise
  /// within about 0.1 s.
  virtual std::vector<Finished> wait() = 0;
  /// Drops the rest of the round, without waiting: running tasks notice, and end by themselves.
  virtual void cancel() = 0;
};

/// As `execute`. The workers must see `options.spill_dir`, the inputs and the outputs under the
/// same absolute paths. The operator of a Demand runs here.
RunResult execute_on_cluster(const Plan& plan, const RunOptions& options,
                             const ClusterOptions& cluster, TaskRunner& runner);

using Explainer = const std::function<std::string(const Plan&, const ExplainOptions&)>;

/// What `explain`, such as `explain_json`, says of the stages that the cluster would run.
std::string explain_on_cluster(const Plan& plan, const RunOptions& options,
                               const ClusterOptions& cluster, Explainer& explain);
/// The same with measurements, for which it does all of a run's work but writes no output.
std::string analyze_on_cluster(const Plan& plan, const RunOptions& options,
                               const ClusterOptions& cluster, TaskRunner& runner,
                               Explainer& explain, double planning_seconds);

/// One worker's part in one job. It holds no rows between tasks. Thread-safe: tasks take turns.
/// Bad input never raises here. It comes back in a result, and the coordinator raises it.
class ClusterWorker {
 public:
  /// Gives the coordinator's graph, and may raise. Its `base_dir` plays no part.
  using Loader = std::function<Graph()>;
  /// Plans it as the coordinator did. By default, `make_plan`.
  using Planner = std::function<Plan(const Graph&, const PlanOptions&)>;

  /// Messages call this worker `name`.
  ClusterWorker(std::string_view job, std::string name, const Loader& load,
                const Planner& planner = {});
  ~ClusterWorker();

  /// Whether it has the coordinator's version and plan, and sees the same files.
  std::string check() const;
  std::string run(std::string_view task);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace headrace
