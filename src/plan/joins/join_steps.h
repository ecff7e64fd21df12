// Making the steps of another tree for a join graph.
#pragma once

#include "plan/joins/join_graph.h"

namespace headrace {

struct JoinSteps {
  /// It gives the graph's columns. The caller puts it in the place of the written tree.
  StepId last = 0;
  /// If asked for: the number of each input's row. Sorted by these, rows are in the written
  /// sequence.
  std::vector<Field> positions;
};

/// Each new join belongs to the node of a written one, in their sequence, and that node's output is
/// taken to be its own.
JoinSteps make_join_steps(Plan& plan, const JoinGraph& graph, const JoinTree& tree,
                          std::span<const double> input_rows, bool numbers_rows);

}  // namespace headrace
