// Runs a job's stages in turn. As in a local run, an attempt is given up for a new one when a file
// turns out unsorted or a group fails, and here also when a seam was guessed wrong.
#pragma once

#include <optional>
#include <vector>

#include "cluster/coordinator/attempt_report.h"
#include "cluster/coordinator/inputs.h"
#include "cluster/coordinator/outputs.h"
#include "storage/scratch.h"

namespace headrace::cluster {

class Coordinator {
 public:
  /// Has the workers check the job.
  Coordinator(const Plan& plan, const RunOptions& options, const ClusterOptions& cluster,
              TaskRunner& runner, bool measures);

  RunResult run();

  // Once it has run.

  const PlannedJob& planned() const { return planned_; }
  const Inputs& inputs() const { return inputs_; }
  const AttemptReport& report() const { return attempt_->report; }
  const Placement::Traffic& traffic() const { return rounds_.traffic(); }

 private:
  struct Attempt {
    explicit Attempt(const PlannedJob& planned)
        : report(planned), outputs(planned), places(planned.distributed.stages.size()) {}

    AttemptReport report;
    Outputs outputs;
    Deliveries deliveries;
    std::vector<Letters> letters;
    /// By stage, once it has run: one past its tasks' last place.
    std::vector<Place> places;
  };

  /// Ends an attempt. The error may show provisional row numbers, and may be missing if a file
  /// is out of order.
  struct Failure {
    std::optional<TaskFailure> error = {};
    /// What to run for a better one.
    std::optional<Task> task = {};
    /// Several tasks of a scattered stage failed, and `task` is all of them.
    bool is_one_of_several = false;
  };

  Coordinator(const Plan& plan, const RunOptions& options, Job job, TaskRunner& runner);

  void survey();
  bool verify_and_repair();
  std::vector<TaskResult> run_tasks(std::span<Task> tasks, const Briefing& briefing,
                                    Rounds::Until until);

  /// Each returns false if the run must start again.
  bool attempt();
  bool run_stages();
  bool run_stage(StageId stage, std::vector<PlacedTask> placed);
  bool write_letters();

  std::vector<PlacedTask> tasks_of(StageId stage);
  Briefing briefing_for(const Task& task);
  void accept(Place place, const Task& task, TaskResult result);
  void discard_crossings(std::span<const StepId> transfers);
  void discard_attempt();
  TaskFailure exact_error(Failure failure);
  void report_warnings(bool has_ended) const;

  RunOptions options_;
  PrivateFolder folder_;
  PlannedJob planned_;
  Rounds rounds_;
  Inputs inputs_;
  std::vector<std::vector<Letters>> earlier_letters_;
  std::optional<Attempt> attempt_;
};

/// For each body that may run twice on a row to another effect.
std::vector<Diagnostic> impurity_warnings(const Plan& plan);

}  // namespace headrace::cluster
