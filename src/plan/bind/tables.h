// Which version of which Delta table a node has.
#pragma once

#include "delta/snapshot.h"
#include "plan/graph.h"
#include "plan/planner.h"

namespace headrace {

// Each adds the table to the plan. All nodes that take the latest version of a table share one.

std::shared_ptr<const delta::Snapshot> table_to_read(Plan& plan, const PlanOptions& options,
                                                     const std::string& node,
                                                     const DeltaOrigin& origin);
std::shared_ptr<const delta::Snapshot> table_to_write(Plan& plan, const PlanOptions& options,
                                                      const std::string& node, const Name& path);

/// The folder that a Sink's `path` names, with a final slash.
std::string table_root(const Plan& plan, const Name& path);

}  // namespace headrace
