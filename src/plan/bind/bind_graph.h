#pragma once

#include "plan/plan.h"
#include "plan/planner.h"

namespace headrace {

/// Binds every node, with compositions inlined. The plan has its steps as written, unscheduled.
Plan bind_graph(const Graph& graph, const PlanOptions& options);

/// What a node needs to know of the rows that it reads. Ids count only within it.
struct RowShape {
  Schema schema;
  Order order;
};

/// Checks a graph of one node, given the shape of each of its inputs, in time that does not depend
/// on what leads to them. `plan` gets the steps, which cannot run. Returns each port and its shape.
/// A field that passes through unchanged has the id that `inputs` has for it on return.
std::vector<std::pair<std::string, RowShape>> bind_alone(const Graph& graph,
                                                         std::span<RowShape> inputs, Plan& plan);

}  // namespace headrace
