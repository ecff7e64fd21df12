#include "explore/edges.h"

#include <map>

#include "plan/bind/wiring.h"
#include "plan/graph.h"

namespace headrace::explore {
namespace {

/// Edges that lead nowhere yet, by what a node writes to read them: "node" or "node.port".
using Outlets = std::map<std::string, Edge, std::less<>>;

Edge edge_into(const std::string& to, const Name& reference, const Outlets& outlets) {
  const auto listed = outlets.find(reference.text);
  const auto [node, port] = split_reference(reference.text);
  Edge edge = listed != outlets.end() ? listed->second : outlets.at(std::string(node));
  if (listed == outlets.end()) edge.port = port;
  edge.to = to;
  return edge;
}

/// Adds the edges of `nodes`, and their outlets to those of the ports.
void add_edges(std::span<const Node> nodes, const std::string& prefix, Outlets& outlets,
               std::vector<Edge>& edges) {
  std::vector<Name> ports;
  for (const auto& [name, edge] : outlets) ports.push_back({name});
  std::map<std::string_view, bool> is_route;
  for (const std::size_t index : binding_sequence(nodes, ports)) {
    const Node& node = nodes[index];
    const std::string name = prefix + node.name.text;
    is_route[node.name.text] = std::holds_alternative<RouteSpec>(node.spec);
    outlets[node.name.text] = {.from = name, .maker = name};

    const auto* call = std::get_if<CompositionSpec>(&node.spec);
    if (call == nullptr) {
      for (const Name& input : node.inputs) {
        Edge& edge = edges.emplace_back(edge_into(name, input, outlets));
        // Only a Sink reads a bare Route, and it gets the branch of its own name.
        if (is_route[input.text]) edge.port = node.name.text;
      }
      continue;
    }
    Outlets inside;
    for (std::size_t i = 0; i < node.inputs.size(); ++i)
      inside[call->inputs[i].name.text] = edge_into({}, node.inputs[i], outlets);
    add_edges(call->body, name + '.', inside, edges);
    for (const auto& [port, reference] : call->outputs) {
      const std::string& maker = edges.emplace_back(edge_into(name, reference, inside)).maker;
      const bool is_only = call->outputs.size() == 1;
      const Edge outlet{.from = name, .port = is_only ? "" : port.text, .maker = maker};
      outlets[node.name.text + '.' + port.text] = outlet;
      if (is_only) outlets[node.name.text] = outlet;
    }
  }
}

}  // namespace

std::vector<Edge> edges_of(const Graph& graph) {
  Outlets outlets;
  std::vector<Edge> edges;
  add_edges(graph.nodes, {}, outlets, edges);
  return edges;
}

}  // namespace headrace::explore
