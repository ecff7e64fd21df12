// The names by which nodes are found and read each other.
#include "plan/graph.h"

#include <algorithm>
#include <functional>
#include <queue>
#include <unordered_map>

#include "base/diagnostic.h"

namespace headrace {
namespace {

/// For each node, the nodes that it reads.
using Dependencies = std::vector<std::vector<std::size_t>>;
constexpr std::size_t kPort = ~std::size_t{0};

void check_name(const Name& name) {
  if (name.text.empty())
    Diagnostic::error("E443", "a node's `name` is empty").at(name.span).raise();
  if (!name.text.contains('.')) return;
  std::string mended = name.text;
  std::ranges::replace(mended, '.', '_');
  Diagnostic::error("E010", formatted("the node name `{}` holds a dot", printable(name.text)))
      .at(name.span, "a dot separates a node from its port")
      .help(formatted("call it `{}`, here and wherever it is read", printable(mended)))
      .raise();
}

Dependencies resolve(std::span<const Node> nodes, std::span<const Name> ports) {
  std::unordered_map<std::string_view, std::size_t> index;
  std::vector<std::string> names;
  for (const Name& port : ports) {
    index.emplace(port.text, kPort);
    names.push_back(port.text);
  }
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const Name& name = nodes[i].name;
    check_name(name);
    names.push_back(name.text);
    if (const auto [earlier, is_new] = index.emplace(name.text, i); !is_new) {
      Diagnostic error =
          Diagnostic::error("E001", formatted("the name `{}` is used twice", name.text));
      if (earlier->second != kPort) error.note("first here", nodes[earlier->second].name.span);
      error.at(name.span).raise();
    }
  }

  Dependencies reads(nodes.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for (const Name& input : nodes[i].inputs) {
      const std::string_view wanted = split_reference(input.text).first;
      const auto found = index.find(wanted);
      if (found == index.end()) {
        std::erase(names, nodes[i].name.text);
        Diagnostic::error("E004", formatted("`{}` reads `{}`, but no node has that name",
                                            nodes[i].name.text, printable(wanted)))
            .at(input.span)
            .suggest(wanted, names)
            .raise();
      }
      if (found->second != kPort) reads[i].push_back(found->second);
    }
  }
  return reads;
}

/// `waiting` is nonzero for the nodes that could not be placed, each of which reads another such.
[[noreturn]] void raise_cycle(std::span<const Node> nodes, const Dependencies& reads,
                              std::span<const std::size_t> waiting) {
  const auto is_stuck = [&](std::size_t node) { return waiting[node] != 0; };
  std::size_t node = 0;
  while (!is_stuck(node)) ++node;
  std::vector<std::size_t> path;
  while (!std::ranges::contains(path, node)) {
    path.push_back(node);
    node = *std::ranges::find_if(reads[node], is_stuck);
  }
  std::vector<std::string> chain = {nodes[node].name.text};
  for (auto step = path.rbegin(); chain.size() == 1 || chain.back() != chain.front(); ++step) {
    chain.push_back(nodes[*step].name.text);
  }
  Diagnostic::error("E003", formatted("the nodes form a cycle: {}", join(chain, " -> ")))
      .at(nodes[node].name.span)
      .raise();
}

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

std::pair<std::string_view, std::string_view> split_reference(std::string_view reference) {
  const std::size_t dot = reference.find('.');
  if (dot == std::string_view::npos) return {reference, {}};
  return {reference.substr(0, dot), reference.substr(dot + 1)};
}

std::vector<std::size_t> binding_sequence(std::span<const Node> nodes,
                                          std::span<const Name> ports) {
  const Dependencies reads = resolve(nodes, ports);
  Dependencies readers(nodes.size());
  std::vector<std::size_t> waiting(nodes.size());
  std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> ready;
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    for (const std::size_t input : reads[node]) readers[input].push_back(node);
    waiting[node] = reads[node].size();
    if (waiting[node] == 0) ready.push(node);
  }
  std::vector<std::size_t> sequence;
  while (!ready.empty()) {
    sequence.push_back(ready.top());
    ready.pop();
    for (const std::size_t reader : readers[sequence.back()]) {
      if (--waiting[reader] == 0) ready.push(reader);
    }
  }
  if (sequence.size() < nodes.size()) raise_cycle(nodes, reads, waiting);
  return sequence;
}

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
