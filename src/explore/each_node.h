#pragma once

#include <string>
#include <variant>

#include "plan/graph.h"

namespace headrace::explore {

/// Calls `visit(name, spec)` for each node that is a Spec. In a composition the name is
/// "call.node", as in a plan.
template <class Spec, class Nodes, class Visit>
void each_node(Nodes& nodes, const Visit& visit, const std::string& prefix = {}) {
  for (auto& node : nodes) {
    const Name name{prefix + node.name.text, node.name.span};
    if (auto* spec = std::get_if<Spec>(&node.spec)) visit(name, *spec);
    if (auto* call = std::get_if<CompositionSpec>(&node.spec))
      each_node<Spec>(call->body, visit, name.text + '.');
  }
}

/// Whether it has a `function` node, in a composition too.
inline bool has_bodies(const Graph& graph) {
  bool found = false;
  each_node<FunctionSpec>(graph.nodes, [&](const Name&, const FunctionSpec&) { found = true; });
  return found;
}

}  // namespace headrace::explore
