#pragma once

#include <functional>
#include <string>

#include "dialect/load.h"
#include "exec/run_options.h"
#include "plan/planner.h"

namespace headrace::explore {

/// The pipeline that was opened, and what the command line says about it.
struct Subject {
  /// Empty if there is only the playground.
  std::string pipeline;
  LoadOptions loading;
  PlanOptions planning;
  RunOptions running;
  /// Gives the `function` nodes their bodies. It may start the command again under Python.
  std::function<void(Graph&)> attach_bodies;
};

}  // namespace headrace::explore
