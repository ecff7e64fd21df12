#include "plan/explain/facts.h"

namespace headrace {
namespace {

std::string label(std::span<const std::string> lines) {
  std::string text = "label=\"";
  for (const std::string& line : lines) {
    if (&line != lines.data()) text += "\\n";
    for (const char letter : printable(line)) {
      if (letter == '"' || letter == '\\') text += '\\';
      text += letter;
    }
  }
  return text + '"';
}

std::string node_line(const PlanFacts& facts, NodeId id) {
  const PlannedNode& node = facts.plan.nodes[id];
  std::vector<std::string> lines = {node.name, std::string(node.type)};
  if (node.aggregate) lines.back() += node.aggregate->streaming ? ", streaming" : ", hash";
  if (const auto& read = facts.reads[id]) {
    if (!read->only_checked.empty()) lines.push_back("skips " + join(read->only_checked));
    for (const std::string& filter : read->filters) lines.push_back("filter " + filter);
  }
  const bool loses = node.order.lost && node.order.lost->node == node.name;
  if (loses) lines.emplace_back("order lost here");
  return formatted("n{} [{}{}];\n", id, label(lines), loses ? ", peripheries=2" : "");
}

}  // namespace

std::string explain_dot(const Plan& plan, const ExplainOptions& options) {
  const PlanFacts facts(plan, options);
  std::string dot = "digraph plan {\n  node [shape=box, style=rounded];\n";

  // A node is drawn in the stage that its output is in.
  std::vector<std::string> clusters(facts.graph.stages.size());
  std::vector<bool> runs(plan.steps.size());
  for (const StepId id : plan.schedule) runs[id] = true;
  std::vector<std::string> crossings(plan.nodes.size());
  for (const PlannedCrossing& each : facts.graph.crossings) {
    crossings[plan.steps[each.step].node] =
        formatted("{} crossing", crossing_name(each.crossing.kind));
  }
  for (NodeId id = 0; id < plan.nodes.size(); ++id) {
    const StepId output = plan.nodes[id].ports.front().step;
    (runs[output] ? clusters[facts.graph.stage_of[output]] : dot) += "    " + node_line(facts, id);
  }
  for (std::size_t stage = 0; stage < clusters.size(); ++stage) {
    dot += formatted("  subgraph cluster_{0} {{\n    label=\"stage {0}, width {1}\";\n{2}  }}\n",
                     stage, facts.width(stage), clusters[stage]);
  }

  for (NodeId id = 0; id < plan.nodes.size(); ++id) {
    for (const NodeId input : plan.nodes[id].inputs) {
      const std::vector<SortKey>& keys = plan.nodes[input].order.keys;
      std::vector<std::string> lines;
      if (!keys.empty()) lines.push_back("by " + describe_order(keys, plan.columns));
      if (!crossings[id].empty()) lines.push_back(crossings[id]);
      dot += formatted("  n{} -> n{} [{}{}];\n", input, id, label(lines),
                       keys.empty() ? ", style=dashed" : "");
    }
  }
  return dot + "}\n";
}

}  // namespace headrace
