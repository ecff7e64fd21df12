#include "plan/schedule.h"

#include <algorithm>
#include <utility>

#include "plan/steps/pass_through.h"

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

/// Walks depth first to the steps behind `root` that are not `seen`, with a stack of its own, as a
/// chain may be very long. Calls `after_input` for each input in turn, and then `after_step`.
void walk(const Plan& plan, StepId root, std::vector<bool>& seen, const auto& after_input,
          const auto& after_step) {
  if (seen[root]) return;
  for (std::vector<Reading> open = {{root, 0}}; !open.empty();) {
    const auto [id, input] = open.back();
    seen[id] = true;
    if (input == plan.steps[id].inputs.size()) {
      after_step(id);
      open.pop_back();
    } else if (const StepId from = plan.steps[id].inputs[input]; !seen[from]) {
      open.push_back({from, 0});
    } else {
      after_input(id, open.back().input++);
    }
  }
}

class Scheduler {
 public:
  explicit Scheduler(Plan& plan)
      : plan_(plan), seen_(plan.steps.size()), finish_(seen_.size()), first_output_(seen_.size()) {}

  void visit(StepId root) {
    const auto hold_if_early = [&](StepId id, std::size_t input) {
      const std::vector<StepId>& inputs = plan_.steps[id].inputs;
      if (input > 0 && first_output_[inputs[input]] <= finish_[inputs[input - 1]]) hold(id, input);
    };
    walk(plan_, root, seen_, hold_if_early, [&](StepId id) { append(id); });
  }

 private:
  void hold(StepId reader, std::size_t input) {
    const StepId id = plan_.steps.size();
    const StepId from = std::exchange(plan_.steps[reader].inputs[input], id);
    plan_.steps.push_back({plan_.steps[reader].node,
                           {from},
                           std::make_shared<Hold>("the earlier inputs have ended")});
    finish_.emplace_back();
    first_output_.emplace_back();
    append(id);
  }

  void append(StepId id) {
    finish_[id] = plan_.schedule.size();
    first_output_[id] = first_output(plan_.steps[id], plan_.schedule.size(), first_output_);
    plan_.schedule.push_back(id);
  }

  Plan& plan_;
  std::vector<bool> seen_;
  std::vector<std::size_t> finish_;
  std::vector<std::size_t> first_output_;
};

/// The build sides of joins. If they are ready before any driver is read, a driver that other steps
/// read too need not be held. So those that share a step go nearest to their Sources first. Before
/// them go the others, from the last join back, as its keys may filter the inputs of earlier ones.
std::vector<StepId> build_sides(const Plan& plan) {
  const std::vector<StepId> steps = live_steps(plan);
  const std::vector<std::vector<Reading>> readers = step_readers(plan, steps);
  std::vector<std::size_t> depth(plan.steps.size());
  std::vector<bool> shares(plan.steps.size());
  std::vector<bool> is_side(plan.steps.size());
  for (const StepId id : steps) {
    const Step& step = plan.steps[id];
    shares[id] = readers[id].size() > 1 || !plan.rewritten;
    for (const StepId input : step.inputs) {
      depth[id] = std::max(depth[id], depth[input] + 1);
      shares[id] = shares[id] || shares[input];
    }
    if (step.inputs.size() > 1 && !step.operation.streams(0)) is_side[step.inputs[0]] = true;
  }
  std::vector<StepId> sides;
  std::ranges::copy_if(steps, std::back_inserter(sides), [&](StepId id) { return is_side[id]; });
  std::ranges::stable_sort(sides, {}, [&](StepId id) { return shares[id] ? depth[id] + 1 : 0; });
  return sides;
}

}  // namespace

std::vector<StepId> live_steps(const Plan& plan) {
  std::vector<bool> seen(plan.steps.size());
  std::vector<StepId> live;
  for (const StepId sink : sink_steps(plan))
    walk(plan, sink, seen, [](StepId, std::size_t) {}, [&](StepId id) { live.push_back(id); });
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
