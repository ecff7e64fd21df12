#pragma once

#include "plan/plan.h"
#include "plan/planner.h"

namespace headrace {

/// Binds every node, with compositions inlined. The plan has its steps as written, unscheduled.
Plan bind_graph(const Graph& graph, const PlanOptions& options);

}  // namespace headrace
