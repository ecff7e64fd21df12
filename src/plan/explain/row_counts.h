// A filter that a rewrite has moved runs in an earlier node, but the rows that it drops are its
// author's doing.
#pragma once

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "plan/explain/measurements.h"
#include "plan/plan.h"

namespace headrace {

/// The rows of each step, counting those that a moved filter dropped as far as the filter's author.
/// They count only through nodes that give one row for each, as what another node would have made
/// of them is not known.
class RowCounts {
 public:
  RowCounts(const Plan& plan, const Measurements& measured);

  std::uint64_t leaving(StepId step) const { return leaving_[step]; }
  /// The rows that `reader` counts as its input from the step `from`.
  std::uint64_t arriving(StepId from, StepId reader) const;
  /// The rows that filters which were moved into the node dropped there, by their author.
  const std::map<NodeId, std::uint64_t>& dropped_in(NodeId node) const { return dropped_[node]; }

 private:
  std::vector<std::uint64_t> leaving_;
  /// By a step and its reader: the rows in `leaving_` that the reader does not count.
  std::map<std::pair<StepId, StepId>, std::uint64_t> unseen_;
  std::vector<std::map<NodeId, std::uint64_t>> dropped_;
};

}  // namespace headrace
