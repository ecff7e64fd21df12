// The lines of a drawing of a graph. A plan says which nodes a node reads, but not by which port.
#pragma once

#include <string>
#include <vector>

namespace headrace {
struct Graph;
}

namespace headrace::explore {

/// Nodes have their names in the plan. Rows go into a composition's body directly, and leave it
/// through the node of the call.
struct Edge {
  std::string from;
  std::string port;  ///< Empty for the main or only one.
  std::string to;
  /// The node whose order these rows have: `from`, or for a call the node that feeds that port.
  std::string maker;
};

/// For a graph that has been bound without fault.
std::vector<Edge> edges_of(const Graph& graph);

}  // namespace headrace::explore
