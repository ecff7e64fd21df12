#include "plan/graph.h"

#include <utility>

#include "base/diagnostic.h"

namespace headrace {
namespace {

void add_function_nodes(std::vector<Node>& nodes, const std::string& prefix,
                        std::vector<FunctionNode>& found) {
  for (Node& node : nodes) {
    if (auto* function = std::get_if<FunctionSpec>(&node.spec)) {
      found.push_back({prefix + node.name.text, function});
    } else if (auto* call = std::get_if<CompositionSpec>(&node.spec)) {
      add_function_nodes(call->body, prefix + node.name.text + ".", found);
    }
  }
}

}  // namespace

std::vector<FunctionNode> function_nodes(Graph& graph) {
  std::vector<FunctionNode> found;
  add_function_nodes(graph.nodes, "", found);
  return found;
}

void attach_body(Graph& graph, std::string_view node, std::shared_ptr<const FunctionBody> body) {
  for (const FunctionNode& each : function_nodes(graph)) {
    if (each.name != node) continue;
    each.spec->body = std::move(body);
    return;
  }
  Diagnostic::error("E451", formatted("no function node is called `{}`", printable(node))).raise();
}

void attach_table(Graph& graph, std::string_view node, std::shared_ptr<const MemoryTable> table) {
  for (Node& each : graph.nodes) {
    auto* source = std::get_if<SourceSpec>(&each.spec);
    if (source == nullptr || !source->in_memory || each.name.text != node) continue;
    source->table = std::move(table);
    return;
  }
  Diagnostic::error("E451",
                    formatted("no Source of `type: memory` is called `{}`", printable(node)))
      .raise();
}

}  // namespace headrace
