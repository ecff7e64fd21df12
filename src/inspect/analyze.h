// Running a plan in order to measure it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "exec/run_options.h"
#include "plan/explain/measurements.h"
#include "plan/planner.h"

namespace headrace {

struct Plan;
struct Timeline;

/// Does all of a run's work, but writes no output. `planning_seconds` is left to the caller.
Measurements analyze(const Plan& plan, RunOptions options);

/// In the Trace Event format, which Perfetto and Chrome open: a track of stages, and one of pieces
/// for each worker.
std::string chrome_trace(const Plan& plan, const Timeline& timeline, double planning_seconds);

/// Counts the groups that an Aggregate has open as the rows of a run reach it. A group is open from
/// its first row. Under streaming it closes with its last row, and under hash aggregation when the
/// input ends.
///
/// This runs what leads to the Aggregate `node`, and gives a count for each of the first
/// `max_rows` rows. It writes no file.
std::vector<std::uint32_t> count_open_groups(const Graph& graph, std::string_view node,
                                             std::size_t max_rows, const PlanOptions& planning,
                                             RunOptions options);

}  // namespace headrace
