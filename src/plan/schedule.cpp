#include "plan/schedule.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "plan/steps/hold.h"

namespace headrace {
namespace {

std::vector<StepId> sink_steps(const Plan& plan) {
  std::vector<StepId> sinks;
  for (const PlannedNode& node : plan.nodes) {
    if (node.kind == NodeKind::Sink) sinks.push_back(node.ports.front().step);
  }
  return sinks;
}

/// When rows first leave a step that finishes at `finish`, given when they first leave each other.
std::size_t first_output(const Step& step, std::size_t finish,
                         std::span<const std::size_t> firsts) {
  for (std::size_t input = 0; input < step.inputs.size(); ++input) {
    if (step.operation.streams(input)) return firsts[step.inputs[input]];
  }
  return finish;
}

class Scheduler {
 public:
  explicit Scheduler(Plan& plan)
      : plan_(plan), finish_(plan.steps.size()), first_output_(plan.steps.size()) {}

  void visit(StepId id) {
    if (finish_[id]) return;
    std::optional<std::size_t> earlier_ends;
    for (std::size_t input = 0; input < plan_.steps[id].inputs.size(); ++input) {
      StepId from = plan_.steps[id].inputs[input];
      visit(from);
      if (earlier_ends && first_output_[from] <= *earlier_ends) from = hold(id, input);
      earlier_ends = finish_[from];
    }
    append(id);
  }

 private:
  StepId hold(StepId reader, std::size_t input) {
    const StepId id = plan_.steps.size();
    const StepId from = std::exchange(plan_.steps[reader].inputs[input], id);
    plan_.steps.push_back({plan_.steps[reader].node,
                           {from},
                           std::make_unique<Hold>("the earlier inputs have ended")});
    finish_.emplace_back();
    first_output_.emplace_back();
    append(id);
    return id;
  }

  void append(StepId id) {
    finish_[id] = plan_.schedule.size();
    first_output_[id] = first_output(plan_.steps[id], plan_.schedule.size(), first_output_);
    plan_.schedule.push_back(id);
  }

  Plan& plan_;
  std::vector<std::optional<std::size_t>> finish_;
  std::vector<std::size_t> first_output_;
};

void add_live(const Plan& plan, StepId id, std::vector<bool>& seen, std::vector<StepId>& live) {
  if (seen[id]) return;
  seen[id] = true;
  for (const StepId input : plan.steps[id].inputs) add_live(plan, input, seen, live);
  live.push_back(id);
}

/// The build sides of joins, nearest to their Sources first. If they are ready before any driver is
/// read, a driver that other steps read too need not be held.
std::vector<StepId> build_sides(const Plan& plan) {
  std::vector<std::size_t> depth(plan.steps.size());
  std::vector<StepId> sides;
  for (const StepId id : live_steps(plan)) {
    const Step& step = plan.steps[id];
    for (const StepId input : step.inputs) depth[id] = std::max(depth[id], depth[input] + 1);
    if (step.inputs.size() > 1 && !step.operation.streams(0)) sides.push_back(step.inputs[0]);
  }
  std::ranges::stable_sort(sides, {}, [&](StepId id) { return depth[id]; });
  return sides;
}

}  // namespace

std::vector<StepId> live_steps(const Plan& plan) {
  std::vector<bool> seen(plan.steps.size());
  std::vector<StepId> live;
  for (const StepId sink : sink_steps(plan)) add_live(plan, sink, seen, live);
  return live;
}

std::vector<std::vector<Reading>> step_readers(const Plan& plan, std::span<const StepId> steps) {
  std::vector<std::vector<Reading>> readers(plan.steps.size());
  for (const StepId id : steps) {
    const std::vector<StepId>& inputs = plan.steps[id].inputs;
    for (std::size_t i = 0; i < inputs.size(); ++i) readers[inputs[i]].push_back({id, i});
  }
  return readers;
}

void schedule_steps(Plan& plan) {
  Scheduler scheduler(plan);
  for (const StepId side : build_sides(plan)) scheduler.visit(side);
  for (const StepId sink : sink_steps(plan)) scheduler.visit(sink);
}

std::vector<Lifetime> step_lifetimes(const Plan& plan) {
  std::vector<Lifetime> lifetimes(plan.steps.size());
  std::vector<std::size_t> firsts(plan.steps.size());
  for (std::size_t time = 0; time < plan.schedule.size(); ++time) {
    const StepId id = plan.schedule[time];
    const Step& step = plan.steps[id];
    firsts[id] = first_output(step, time, firsts);
    lifetimes[id] = {step.inputs.empty() ? time : firsts[step.inputs.front()], time};
  }
  return lifetimes;
}

}  // namespace headrace
