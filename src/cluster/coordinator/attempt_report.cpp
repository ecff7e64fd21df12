#include "cluster/coordinator/attempt_report.h"

#include <algorithm>

#include "exec/operators.h"
#include "plan/steps/join.h"

namespace headrace::cluster {

AttemptReport::AttemptReport(const PlannedJob& planned)
    : stages(planned.distributed.stages.size()), planned_(&planned) {
  for (const Step& step : planned.distributed.plan.steps) {
    measurements.steps.emplace_back().inputs.resize(step.inputs.size());
  }
}

void AttemptReport::add(const Task& task, const TaskResult& result) {
  for (const Warning& warning : result.warnings.all) warnings.add(warning);
  totals.bytes_spilled += result.bytes_spilled;
  measurements.peak_memory = std::max(measurements.peak_memory, result.peak_memory);
  if (task.kind != Task::Kind::RunStage || result.failure) return;

  totals.rows_read += result.rows_read;
  totals.bytes_read += result.bytes_read;
  for (const auto& [id, part] : result.steps) {
    StepMeasurements& step = measurements.steps[id];
    step.rows_out += part.rows_out;
    step.add_dropped(part);
    step.busy_seconds += part.busy_seconds;
    step.work.add(part.work);
    step.bytes_spilled += part.bytes_spilled;
    step.bytes_spilled_meanwhile += part.bytes_spilled;
  }
  for (const auto& [id, sent] : result.sent) {
    InputMeasurements& crossing = measurements.steps[id].inputs.front();
    crossing.pieces.add(sent.file.rows);
    crossing.bytes += sent.file.bytes;
  }

  const DistributedPlan& distributed = planned_->distributed;
  const auto add_work = [&](StageId stage) {
    std::uint64_t rows = distributed.stages[stage].read ? result.rows_read : 0;
    for (const StepId input : distributed.stages[stage].inputs)
      rows += result.steps.at(input).rows_out;
    stages[stage].pieces.add(rows);
    stages[stage].rows_by_worker[result.worker] += rows;
  };
  add_work(task.stage);
  if (task.goes_on) add_work(distributed.transfer(*distributed.shortcut(task.stage)).to);
}

void AttemptReport::add_seconds(StageId id, double seconds) {
  const PlannedStage& stage = planned_->distributed.stages[id];
  measurements.steps[stage.read ? *stage.read : stage.inputs.front()].seconds += seconds;
}

void AttemptReport::check_row_caps() const {
  const Plan& plan = planned_->whole;
  for (const StepId id : plan.schedule) {
    const RowCap* const cap = plan.steps[id].as<RowCap>();
    if (cap == nullptr || measurements.steps[id].rows_out <= cap->rows) continue;
    row_cap_exceeded(plan.nodes[plan.steps[id].node], cap->rows).raise();
  }
}

}  // namespace headrace::cluster
