// Running a plan in order to measure it.
#pragma once

#include <string>

#include "exec/run_options.h"
#include "plan/explain/measurements.h"

namespace headrace {

struct Plan;
struct Timeline;

/// Does all of a run's work, but writes no output. `planning_seconds` is left to the caller.
Measurements analyze(const Plan& plan, RunOptions options);

/// In the Trace Event format, which Perfetto and Chrome open: a track of stages, and one of pieces
/// for each worker.
std::string chrome_trace(const Plan& plan, const Timeline& timeline, double planning_seconds);

}  // namespace headrace
