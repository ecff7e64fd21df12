// Narrowing, fusion, partial totals and the shared read need no step to be edited: they are how a
// plan is narrowed and run. What they came to is reported here, beside the other rewrites.
#include <algorithm>

#include "plan/rewrite/narrow_read.h"
#include "plan/rewrite/rules.h"
#include "plan/stages.h"
#include "plan/steps/aggregate.h"
#include "plan/steps/read.h"
#include "plan/steps/write.h"

namespace headrace {
namespace {

std::string some_names(const Plan& plan, std::span<const NodeId> nodes) {
  constexpr std::size_t kMaxNamed = 6;
  std::vector<std::string> names;
  for (const NodeId node : nodes.first(std::min(nodes.size(), kMaxNamed)))
    names.push_back("`" + plan.nodes[node].name + "`");
  if (nodes.size() > kMaxNamed) names.push_back(formatted("and {} more", nodes.size() - kMaxNamed));
  return join(names);
}

/// The steps that a step's rows reach.
std::vector<const Step*> downstream_of(const Plan& plan, StepId from) {
  std::vector<bool> reached(plan.steps.size());
  reached[from] = true;
  std::vector<const Step*> steps;
  for (const StepId id : plan.schedule) {
    if (std::ranges::none_of(plan.steps[id].inputs, [&](StepId input) { return reached[input]; }))
      continue;
    reached[id] = true;
    steps.push_back(&plan.steps[id]);
  }
  return steps;
}

void note_shared_read(Plan& plan, const Step& step, std::span<const Step* const> downstream) {
  std::vector<NodeId> sinks;
  for (const Step* each : downstream) {
    if (plan.nodes[each->node].kind == NodeKind::Sink && !std::ranges::contains(sinks, each->node))
      sinks.push_back(each->node);
  }
  if (sinks.size() < 2) return;
  plan.rewrites.push_back(
      {"read_once", step.node, true, formatted("one read feeds {}", some_names(plan, sinks))});
}

/// Where it matters most: before a step that holds its rows.
void note_narrow_input(Plan& plan, const Step& step) {
  const PlannedNode& node = plan.nodes[step.node];
  if (!step.operation.holds_rows() || step.as<Aggregate>() != nullptr || node.inputs.size() != 1)
    return;
  std::vector<ColumnId> dropped;
  for (const Field& field : plan.nodes[node.inputs[0]].ports.front().schema.fields) {
    if (!step.needs[0].contains(field.id)) dropped.push_back(field.id);
  }
  if (dropped.empty()) return;
  plan.rewrites.push_back({"narrow_between_steps", step.node, true,
                           formatted("holds its rows without {}", plan.columns.names(dropped))});
}

void note_partial_totals(Plan& plan, const Step& step) {
  const Aggregate* aggregate = step.as<Aggregate>();
  if (aggregate == nullptr || step.operation.streams(0)) return;
  plan.rewrites.push_back({"partial_aggregation", step.node, true,
                           "each worker totals its own rows, and only those totals cross"});
}

void note_any_row_order(Plan& plan, const Step& step) {
  const Write* write = step.as<Write>();
  if (write == nullptr || !write->any_row_order) return;
  plan.rewrites.push_back(
      {"any_row_order", step.node, true,
       "the merge by position is dropped, so a slow piece holds back no other"});
}

void note_fusion(Plan& plan) {
  const StageGraph graph = cut_stages(plan);
  for (StageId stage = 0; stage < graph.stages.size(); ++stage) {
    const std::vector<NodeId> nodes = nodes_of(plan, graph, stage);
    if (nodes.size() < 2) continue;
    plan.rewrites.push_back(
        {"fuse_steps", nodes.front(), true,
         formatted("{} run as one pass over each piece", some_names(plan, nodes))});
  }
}

}  // namespace

void note_built_in_rewrites(Plan& plan) {
  NarrowReadNotes narrow_reads(plan);
  for (const StepId id : plan.schedule) {
    const Step& step = plan.steps[id];
    if (step.as<Read>() != nullptr) {
      const std::vector<const Step*> downstream = downstream_of(plan, id);
      narrow_reads.note(id, downstream);
      note_shared_read(plan, step, downstream);
    } else {
      note_narrow_input(plan, step);
      note_partial_totals(plan, step);
      note_any_row_order(plan, step);
    }
  }
  note_fusion(plan);
  std::ranges::stable_sort(plan.rewrites, {}, &RewriteNote::node);
}

}  // namespace headrace
