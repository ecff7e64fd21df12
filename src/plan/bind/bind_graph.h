#pragma once

#include "cxl/check.h"
#include "plan/plan.h"
#include "plan/planner.h"

namespace headrace {

/// Binds every node, with compositions inlined. The plan has its steps as written, unscheduled.
/// Only if it `will_write` do `new_files_only` and its rules apply.
Plan bind_graph(const Graph& graph, const PlanOptions& options, bool will_write = false);

/// What a node needs to know of the rows that it reads. A copy shares most of it.
struct RowShape {
  Schema schema;
  Order order;
  FieldList columns;  ///< The catalog that its ids index.
};

/// Checks a graph of one node, given the shape of each of its inputs, without binding what leads to
/// them. `plan` gets the steps, which cannot run. Returns each port and its shape. The first input
/// keeps its ids, and the others get new ones in `inputs`.
std::vector<std::pair<std::string, RowShape>> bind_alone(const Graph& graph,
                                                         std::span<RowShape> inputs, Plan& plan);

/// What CXL over `rows` sees in a job like `graph`, for checking types. It resets `columns`.
cxl::Scope scope_alone(const Graph& graph, const RowShape& rows, ColumnCatalog& columns);

}  // namespace headrace
