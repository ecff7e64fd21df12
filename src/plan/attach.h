// What a pipeline's text cannot hold is attached to its graph after loading, by the node's name.
// A node inside a composition is called "call.node".
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace headrace {

class FunctionBody;
class MemoryTable;
struct FunctionSpec;
struct Graph;

struct FunctionNode {
  std::string name;
  FunctionSpec* spec;  ///< Points into the graph.
};

std::vector<FunctionNode> function_nodes(Graph& graph);

/// Both raise if the graph has no such node.
void attach_body(Graph& graph, std::string_view node, std::shared_ptr<const FunctionBody> body);
void attach_table(Graph& graph, std::string_view node, std::shared_ptr<const MemoryTable> table);

}  // namespace headrace
