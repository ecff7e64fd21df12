#include <algorithm>
#include <cctype>

#include "plan/explain/facts.h"

namespace headrace {
namespace {

/// Text in lines of at most 100 columns.
class Page {
 public:
  /// Later lines of a paragraph are indented a little more than the first.
  void paragraph(std::size_t indent, std::string_view raw) {
    constexpr std::size_t kWidth = 100;
    const std::string safe = printable(raw, std::string::npos);
    std::string_view rest = safe;
    for (std::size_t margin = indent; !rest.empty(); margin = indent + 4) {
      std::size_t end = std::min(rest.size(), kWidth - margin);
      if (end < rest.size()) {
        const std::size_t space = rest.rfind(' ', end);
        if (space != std::string_view::npos && space > 0) end = space;
        while ((rest[end] & 0xC0) == 0x80) --end;
      }
      text_.append(margin, ' ').append(rest.substr(0, end)) += '\n';
      rest.remove_prefix(std::min(rest.size(), rest.find_first_not_of(' ', end)));
    }
  }
  void heading(std::string_view title) {
    text_ += formatted("{}{}\n", text_.empty() ? "" : "\n", title);
  }
  std::string take() { return std::move(text_); }

 private:
  std::string text_;
};

std::string title_of(const PlannedNode& node) {
  std::string title = formatted("{} {}", node.type, node.name);
  title[0] = static_cast<char>(std::toupper(title[0]));
  return title;
}

std::string order_of(const Plan& plan, const PlannedNode& node) {
  const Order& order = node.order;
  if (!order.keys.empty()) {
    return formatted("order: {}{}", describe_order(order.keys, plan.columns),
                     order.per_file ? " (within each file)" : "");
  }
  if (!order.lost) return "order: none";
  if (order.lost->node == node.name)
    return formatted("order: lost here, as it {}", order.lost->why);
  return formatted("order: none, lost at {}", order.lost->node);
}

void write_node(const PlanFacts& facts, NodeId id, Page& page) {
  const PlannedNode& node = facts.plan.nodes[id];
  std::string line = title_of(node);
  if (node.aggregate) {
    line += formatted(": {} on [{}]", node.aggregate->streaming ? "streaming" : "hash",
                      join(node.aggregate->keys));
  }
  std::vector<std::string> inputs;
  for (const NodeId input : node.inputs) inputs.push_back(facts.plan.nodes[input].name);
  if (!inputs.empty()) line += formatted("  <- {}", join(inputs));
  page.paragraph(2, line);

  if (const auto& read = facts.reads[id]) {
    page.paragraph(6, "reads: " + (read->built.empty() ? "no values" : join(read->built)));
    if (!read->only_checked.empty()) page.paragraph(6, "skips: " + join(read->only_checked));
    if (!read->filters.empty()) page.paragraph(6, "filters: " + join(read->filters, " and "));
  }
  if (node.aggregate) page.paragraph(6, "why: " + node.aggregate->why);
  if (node.type != "sink") page.paragraph(6, order_of(facts.plan, node));
}

void write_stage(const PlanFacts& facts, std::size_t stage, Page& page) {
  const Plan& plan = facts.plan;
  page.paragraph(2, formatted("Stage {}, width {}{}", stage, facts.width(stage),
                              facts.width(stage) == 1 ? " (!) one worker does all of this" : ""));
  for (const auto& [id, ending_input] : facts.graph.stages[stage].members) {
    const Step& step = plan.steps[id];
    const std::string& name = plan.nodes[step.node].name;
    if (!ending_input) {
      const std::string what = step.operation->describe(plan.columns);
      if (!what.empty()) page.paragraph(6, formatted("{}: {}", name, what));
    } else if (const auto crossing = step.operation->crossing(*ending_input)) {
      const std::string keys = join(facts.key_names(*crossing));
      page.paragraph(6,
                     formatted("{}: crossing to stage {}, {}{}", name, facts.graph.stage_of[id],
                               crossing_name(crossing->kind), keys.empty() ? "" : " on " + keys));
    } else {
      page.paragraph(6, formatted("{}: goes on in stage {}", name, facts.graph.stage_of[id]));
    }
  }
}

void write_rewrites(const Plan& plan, bool applied, Page& page) {
  if (!std::ranges::contains(plan.rewrites, applied, &RewriteNote::applied)) return;
  page.heading(applied ? "Rewrites applied" : "Rewrites declined");
  for (const RewriteNote& note : plan.rewrites) {
    if (note.applied != applied) continue;
    page.paragraph(2, formatted("{} at {}: {}", note.rule, plan.nodes[note.node].name, note.why));
    if (!note.advice.empty()) page.paragraph(6, "you can: " + note.advice);
  }
}

}  // namespace

std::string explain_text(const Plan& plan, const ExplainOptions& options) {
  const PlanFacts facts(plan, options);
  Page page;
  page.heading("Nodes");
  for (NodeId id = 0; id < plan.nodes.size(); ++id) write_node(facts, id, page);
  page.heading("Stages");
  for (std::size_t stage = 0; stage < facts.graph.stages.size(); ++stage)
    write_stage(facts, stage, page);
  write_rewrites(plan, true, page);
  write_rewrites(plan, false, page);
  page.heading("This is the shape of the work. Volumes and times are not measured.");
  return page.take();
}

}  // namespace headrace
