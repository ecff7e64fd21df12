#include "cluster/plan/distributed_plan.h"

#include <algorithm>

#include "plan/steps/call.h"

namespace headrace::cluster {

std::optional<StepId> DistributedPlan::shortcut(StageId stage) const {
  const std::vector<StepId>& steps = stages[stage].steps;
  const auto sends = [&](StepId id) { return plan.steps[id].as<Exchange>() != nullptr; };
  if (std::ranges::count_if(steps, sends) != 1) return std::nullopt;
  const StepId only = *std::ranges::find_if(steps, sends);
  return transfer(only).needless_with ? std::optional(only) : std::nullopt;
}

bool DistributedPlan::runs_in_caller(StageId id, std::size_t tasks) const {
  constexpr std::size_t kMaxSeams = 8;
  const PlannedStage& stage = stages[id];
  const auto calls_body = [&](StepId step) { return body_step(plan.steps[step]) != nullptr; };
  return stage.runs_here || (stage.seams_of && tasks <= kMaxSeams && stage.broadcasts.empty() &&
                             std::ranges::none_of(stage.steps, calls_body));
}

bool is_impure(const Step& step) {
  const BodyStep* const call = body_step(step);
  return call != nullptr && !call->pure;
}

}  // namespace headrace::cluster
