// Running one round of tasks after another.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "cluster/job.h"
#include "plan/explain/placement.h"

namespace headrace::cluster {

class Rounds {
 public:
  enum class Until : std::uint8_t { FirstFailure, AllEnd };

  /// Raises, naming them, if some workers cannot run the job.
  Rounds(const PlannedJob& planned, const RunOptions& options, TaskRunner& runner);

  /// The results in the tasks' sequence, perhaps only up to the first that is a failure.
  std::vector<TaskResult> run(std::span<Task> tasks, const Briefing& briefing, Until until);
  /// For work that cannot fail on a row: raises the first failure.
  std::vector<TaskResult> run_or_raise(std::span<Task> tasks, const Briefing& briefing = {});
  /// Runs the task in this process.
  TaskResult run_here(const Task& task, const Briefing& briefing) const;

  void check_interrupted() const;

  const Placement::Traffic& traffic() const { return traffic_; }

 private:
  void warn_of_repeats(std::span<const Task> tasks) const;

  const PlannedJob& planned_;
  const RunOptions& options_;
  TaskRunner& runner_;
  Placement::Traffic traffic_;
};

}  // namespace headrace::cluster
