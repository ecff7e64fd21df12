#pragma once

#include "cluster/job.h"
#include "cluster/messages.h"

namespace headrace::cluster {

/// Runs a task in this process. An Error comes back as the result's failure. All files that it
/// makes have names of their own, so that the same task may be running elsewhere too.
TaskResult run_task(const PlannedJob& planned, const Task& task, const Briefing& briefing,
                    const std::atomic<bool>* interrupted, Progress& progress);

/// The task's own stage, and the next one if it goes on into that.
std::vector<const PlannedStage*> stages_of(const DistributedPlan& distributed, const Task& task);

/// As `Exchange::failure_order`, if the task has its rows by hash.
std::span<const SortKey> failure_order(const DistributedPlan& distributed, const Task& task);

/// The steps of the whole plan that a task runs and that call an impure body.
std::vector<StepId> impure_steps(const DistributedPlan& distributed, const Task& task);

}  // namespace headrace::cluster
