// The demand behind `cache()`.
#pragma once

#include <memory>
#include <vector>

#include "plan/graph.h"
#include "plan/steps/demand.h"

namespace headrace {

class MemoryTable;

/// With these two, a Source of `type: memory` gives the rows again, in the same sequence, of the
/// same types and with the same order.
struct KeptRows {
  /// Complete only once the run has succeeded.
  std::shared_ptr<const MemoryTable> table;
  std::vector<SortField> sort_order;
};

/// A demand for one output of a node of a bound plan. `kept` must outlast the run.
Demand keep_rows(const Plan& plan, NodeId node, const PlannedNode::Port& port, KeptRows& kept);

}  // namespace headrace
