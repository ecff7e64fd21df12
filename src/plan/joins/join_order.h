// The search for the cheapest tree of a join graph.
#pragma once

#include "plan/estimate/estimator.h"
#include "plan/joins/join_graph.h"

namespace headrace {

/// How far a tree's rows are from the written sequence.
enum class Disorder : std::uint8_t {
  None,
  WithinFirst,  ///< The first input still drives, so only the matches of one of its rows are mixed.
  Any,
};

struct CostedTree {
  JoinTree joins;
  /// In about nanoseconds of one worker.
  double cost = 0;
};

struct JoinOrders {
  CostedTree written;
  /// By Disorder, the cheapest with no more than that. It has no joins if none was found.
  std::array<CostedTree, 3> best;
  /// Of each input, and of the result.
  std::vector<double> input_rows;
  double rows = 0;
  /// The bytes of a row of the result.
  double width = 0;
};

/// The sizes of all inputs must be known. It adds no cross product. The search is complete up to
/// ten inputs, and beyond that follows only the cheapest sets of each size.
JoinOrders find_join_orders(const Plan& plan, const JoinGraph& graph, Estimator& estimator);

}  // namespace headrace
