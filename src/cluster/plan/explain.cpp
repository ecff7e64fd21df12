// The stages and widths of a cluster, in the terms in which plans are shown.

#include <algorithm>

#include "base/strings.h"
#include "cluster/coordinator/coordinator.h"

namespace headrace {
namespace cluster {
namespace {

using Route = Exchange::Route;

std::string why_read_alone(const PlannedJob& planned, const Task& task) {
  std::uint64_t bytes = 0;
  for (const Split& split : task.splits) bytes += planned.whole.files[split.file].input.size;
  if (task.splits.size() != 1 || planned.job.sizing.readers(bytes, 1) == 1)
    return "its input is small";
  const Split& split = task.splits.front();
  return formatted("{} {}", planned.whole.files[split.file].input.name,
                   split.repaired ? "is sorted as it is read" : "can only be read as one piece");
}

/// Without a run, a stage behind a crossing is shown with the tasks that enough rows would get.
std::size_t max_tasks(const PlannedJob& planned, const PlannedStage& stage,
                      std::span<const Placement::Stage> earlier) {
  const Exchange& transfer = planned.distributed.transfer(stage.inputs.front());
  switch (transfer.route) {
    case Route::Gather: return 1;
    case Route::Hash: return transfer.partitions;
    case Route::Groups: return earlier[transfer.from].tasks;
    case Route::Seams: return earlier[transfer.from].tasks + 1;
    default: return planned.job.sizing.workers;
  }
}

Placement placement_of(const PlannedJob& planned, const Inputs& inputs,
                       const AttemptReport* report) {
  const DistributedPlan& distributed = planned.distributed;
  Placement placement{
      .graph = distributed, .workers = planned.job.sizing.workers, .threads = planned.job.threads};
  for (StageId id = 0; id < distributed.stages.size(); ++id) {
    const PlannedStage& stage = distributed.stages[id];
    Placement::Stage placed{.why_narrow = stage.why_narrow};
    std::string why_one_task = "few rows reach it";
    if (stage.read) {
      const std::vector<Task> tasks = inputs.tasks(id);
      placed.tasks = tasks.size();
      for (const Task& task : tasks) placement.input_pieces += task.splits.size();
      why_one_task = why_read_alone(planned, tasks.front());
    } else {
      placed.tasks = report != nullptr ? report->stages[id].pieces.count
                                       : max_tasks(planned, stage, placement.stages);
    }
    if (report != nullptr) placed.measured = report->stages[id];
    placed.width = std::clamp<std::uint64_t>(placed.tasks, 1, placement.workers);
    if (stage.seams_of && distributed.runs_in_caller(id, placed.tasks)) {
      placed.width = 1;
      placed.why_narrow = "it has only the few groups at the seams, which the caller finishes";
    }
    if (placed.width == 1 && placed.why_narrow.empty()) {
      placed.why_narrow = placement.workers == 1 ? "the cluster has one worker" : why_one_task;
    }
    placement.stages.push_back(std::move(placed));
  }
  placement.warnings = impurity_warnings(planned.whole);
  return placement;
}

}  // namespace
}  // namespace cluster

std::string explain_on_cluster(const Plan& plan, const RunOptions& options,
                               const ClusterOptions& cluster, Explainer& explain) {
  const cluster::PlannedJob planned(cluster::describe_job(plan, options, cluster), plan);
  const Placement placement = cluster::placement_of(planned, cluster::Inputs(planned), nullptr);
  return explain(planned.distributed.plan,
                 {.threads = planned.job.threads, .placement = &placement});
}

std::string analyze_on_cluster(const Plan& plan, const RunOptions& options,
                               const ClusterOptions& cluster, TaskRunner& runner,
                               Explainer& explain, double planning_seconds) {
  RunOptions discarding = options;
  discarding.discard_outputs = true;
  cluster::Coordinator coordinator(plan, discarding, cluster, runner, /*measures=*/true);
  coordinator.run();

  const cluster::PlannedJob& planned = coordinator.planned();
  Measurements measured = coordinator.report().measurements;
  measured.planning_seconds = planning_seconds;
  Placement placement = cluster::placement_of(planned, coordinator.inputs(), &coordinator.report());
  placement.traffic = coordinator.traffic();
  return explain(planned.distributed.plan, {planned.job.threads, &measured, &placement});
}

}  // namespace headrace
