// In what sequence the steps of a plan finish, and what follows from that.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "plan/plan.h"

namespace headrace {

/// The steps that some Sink depends on, each after its inputs.
std::vector<StepId> live_steps(const Plan& plan);

struct Reading {
  StepId step;
  std::size_t input;
};

/// For each step of the plan, those of `steps` that read it.
std::vector<std::vector<Reading>> step_readers(const Plan& plan, std::span<const StepId> steps);

/// Fills `plan.schedule`. Where rows would reach a Merge or a Combine before an earlier input of it
/// has ended, as when branches meet again, it adds a step that holds them.
void schedule_steps(Plan& plan);

/// As places in the schedule: from the step whose finishing first brings a step rows, to its own.
struct Lifetime {
  std::size_t first = 0;
  std::size_t last = 0;
};

std::vector<Lifetime> step_lifetimes(const Plan& plan);

}  // namespace headrace
