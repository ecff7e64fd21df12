// From a graph to a plan: bind, rewrite, schedule, narrow.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "column/type.h"
#include "plan/plan.h"

namespace headrace {

struct Graph;

struct PlanOptions {
  bool rewrite = true;
  /// The run's one instant, in UTC. By default, the clock's.
  std::optional<DateTime> now;
  /// `$pipeline.batch_id`. By default, the run's id.
  std::string batch_id;
  /// Read only this many rows of each Source.
  std::optional<std::uint64_t> sample_rows;
  /// `$pipeline.execution_id`. By default, a new one.
  std::string run_id = {};
  /// `Plan::files` of the same graph, planned elsewhere. With them, no folder is searched.
  const std::vector<PlannedFile>* files = nullptr;
};

/// Reads no rows. Raises the first fault of the graph.
Plan make_plan(const Graph& graph, const PlanOptions& options);

}  // namespace headrace
