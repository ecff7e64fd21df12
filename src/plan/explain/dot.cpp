#include <map>

#include "plan/explain/facts.h"
#include "plan/explain/wording.h"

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

std::string node_line(const PlanFacts& facts, const std::optional<Volumes>& volumes, NodeId id) {
  const PlannedNode& node = facts.plan.nodes[id];
  std::vector<std::string> lines = {node.name, std::string(node_kind_name(node.kind))};
  if (node.aggregate) lines.back() += node.aggregate->streaming ? ", streaming" : ", hash";
  if (const auto& read = facts.reads[id]) {
    if (!read->only_checked.empty()) lines.push_back("skips " + join(read->only_checked));
    for (const std::string& filter : read->filters) lines.push_back("filter " + filter);
  }
  const bool loses = node.order.lost && node.order.lost->node == node.name;
  if (loses) lines.emplace_back("order lost here");
  if (volumes) {
    const NodeVolume& volume = volumes->nodes[id];
    lines.push_back(
        formatted("{} in, {} out", counted(volume.rows_in, "row"), with_commas(volume.rows_out)));
    lines.push_back("busy " + duration_text(volume.busy_seconds));
  }
  return formatted("n{} [{}{}];\n", id, label(lines), loses ? ", peripheries=2" : "");
}

std::string stage_label(const PlanFacts& facts, const std::optional<Volumes>& volumes,
                        std::size_t stage) {
  const StageFacts& each = facts.stages[stage];
  std::vector<std::string> lines = {formatted("stage {}, width {}", stage, each.width)};
  if (!each.why_narrow.empty()) lines.push_back(each.why_narrow);
  if (volumes) {
    const FlowVolume& volume = volumes->stages[stage];
    lines.push_back(formatted("{}, {}, skew {:.1f}", duration_text(volume.seconds),
                              counted(volume.pieces.count, "piece"), volume.pieces.skew()));
  }
  return label(lines);
}

/// For each node, the crossings in it, by the stage that they come from.
std::vector<std::map<std::size_t, std::string>> crossing_labels(
    const PlanFacts& facts, const std::optional<Volumes>& volumes) {
  std::vector<std::map<std::size_t, std::string>> labels(facts.plan.nodes.size());
  for (std::size_t i = 0; i < facts.graph.crossings.size(); ++i) {
    const PlannedCrossing& each = facts.graph.crossings[i];
    std::string& text = labels[facts.plan.steps[each.step].node][each.from];
    text = formatted("{} crossing", crossing_name(each.crossing.kind));
    if (volumes) text += ", " + byte_size(volumes->crossings[i].bytes);
  }
  return labels;
}

std::string edge_lines(const PlanFacts& facts, const std::optional<Volumes>& volumes) {
  const Plan& plan = facts.plan;
  const auto crossings = crossing_labels(facts, volumes);
  std::string dot;
  for (NodeId id = 0; id < plan.nodes.size(); ++id) {
    for (const NodeId input : plan.nodes[id].inputs) {
      const std::vector<SortKey>& keys = plan.nodes[input].order.keys;
      std::vector<std::string> lines;
      if (!keys.empty()) lines.push_back("by " + describe_order(keys, plan.columns));
      const std::optional<std::size_t> from = facts.home_of(input);
      if (from && crossings[id].contains(*from)) lines.push_back(crossings[id].at(*from));
      if (volumes && plan.nodes[input].ports.size() == 1) {
        lines.push_back(counted(volumes->nodes[input].rows_out, "row"));
      } else if (volumes && plan.nodes[id].inputs.size() == 1) {
        lines.push_back(counted(volumes->nodes[id].rows_in, "row"));
      }
      dot += formatted("  n{} -> n{} [{}{}];\n", input, id, label(lines),
                       keys.empty() ? ", style=dashed" : "");
    }
  }
  return dot;
}

}  // namespace

std::string explain_dot(const Plan& plan, const ExplainOptions& options) {
  const PlanFacts facts(plan, options);
  std::optional<Volumes> volumes;
  std::string dot = "digraph plan {\n  node [shape=box, style=rounded];\n";
  if (const Measurements* measured = options.measured) {
    volumes.emplace(facts, *measured);
    dot += formatted("  label=\"planned in {}, ran in {}, peak memory {}\";\n",
                     duration_text(measured->planning_seconds),
                     duration_text(measured->running_seconds), byte_size(measured->peak_memory));
  }

  // A node is drawn in the stage that its output is in.
  std::vector<std::string> clusters(facts.stages.size());
  for (NodeId id = 0; id < plan.nodes.size(); ++id) {
    const std::optional<std::size_t> home = facts.home_of(id);
    (home ? clusters[*home] : dot) += "    " + node_line(facts, volumes, id);
  }
  for (std::size_t stage = 0; stage < clusters.size(); ++stage) {
    dot += formatted("  subgraph cluster_{} {{\n    {};\n{}  }}\n", stage,
                     stage_label(facts, volumes, stage), clusters[stage]);
  }
  return dot + edge_lines(facts, volumes) + "}\n";
}

}  // namespace headrace
