#include "plan/explain/volumes.h"

#include <algorithm>

#include "plan/explain/placement.h"
#include "plan/explain/row_counts.h"
#include "plan/steps/read.h"

namespace headrace {
namespace {

bool is_within(const Plan& plan, std::optional<NodeId> node, NodeId outer) {
  while (node && node != outer) node = plan.nodes[*node].inside;
  return node.has_value();
}

/// A composition call counts all the steps of its body. Rows that several steps of a node take from
/// one step count once.
std::vector<NodeVolume> node_volumes(const PlanFacts& facts, const Measurements& measured) {
  const Plan& plan = facts.plan;
  const RowCounts rows(plan, measured);
  std::vector<NodeVolume> nodes(plan.nodes.size());
  std::vector<std::vector<StepId>> feeders(plan.nodes.size());
  for (const StepId id : plan.schedule) {
    const Step& step = plan.steps[id];
    for (std::optional<NodeId> node = step.node; node; node = plan.nodes[*node].inside) {
      nodes[*node].busy_seconds += measured.steps[id].busy_seconds;
      nodes[*node].bytes_spilled += measured.steps[id].bytes_spilled;
      nodes[*node].body.add(measured.steps[id].body);
      for (const StepId input : step.inputs) {
        if (is_within(plan, plan.steps[input].node, *node)) continue;
        if (node != step.node && std::ranges::contains(feeders[*node], input)) continue;
        feeders[*node].push_back(input);
        nodes[*node].rows_in += rows.arriving(input, id);
      }
    }
  }
  for (std::size_t file = 0; file < plan.files.size(); ++file)
    nodes[plan.files[file].source].rows_in += measured.file_rows[file];

  for (NodeId id = 0; id < nodes.size(); ++id) {
    NodeVolume& node = nodes[id];
    node.dropped_for = rows.dropped_in(id);
    for (const PlannedNode::Port& port : plan.nodes[id].ports) {
      node.port_rows.push_back(facts.home_of(id) ? rows.leaving(port.step) : 0);
      node.rows_out += node.port_rows.back();
    }
    // A node that needs no step passes on what it gets.
    if (feeders[id].empty() && !plan.nodes[id].inputs.empty()) node.rows_in = node.rows_out;
  }
  return nodes;
}

/// As the first reader of the step that makes them got them.
PieceSizes pieces_of(const Plan& plan, const PlannedStage& stage, const Measurements& measured) {
  if (stage.steps.empty()) return {};
  const StepId reader = stage.steps.front();
  const std::vector<StepId>& inputs = plan.steps[reader].inputs;
  const auto input = std::ranges::find(inputs, stage.first());
  return measured.steps[reader].inputs[input - inputs.begin()].pieces;
}

}  // namespace

Volumes::Volumes(const PlanFacts& facts, const Measurements& measured)
    : nodes(node_volumes(facts, measured)), stages(facts.stages.size()) {
  const Plan& plan = facts.plan;
  for (const StepId id : plan.schedule) {
    FlowVolume& stage = stages[facts.graph.stage_of[id]];
    stage.seconds += measured.steps[id].seconds;
    stage.work.add(measured.steps[id].work);
    stage.bytes_spilled += measured.steps[id].bytes_spilled_meanwhile;
    const Read* read = plan.steps[id].as<Read>();
    for (std::size_t i = 0; read != nullptr && i < read->file_count; ++i)
      stage.bytes += plan.files[read->first_file + i].input.size;
  }
  for (std::size_t stage = 0; stage < stages.size(); ++stage) {
    const Placement* const placement = facts.options.placement;
    stages[stage].pieces = placement != nullptr
                               ? placement->stages[stage].measured.pieces
                               : pieces_of(plan, facts.graph.stages[stage], measured);
  }

  for (const PlannedCrossing& crossing : facts.graph.crossings) {
    const StepMeasurements& step = measured.steps[crossing.step];
    const InputMeasurements& input = step.inputs[crossing.input];
    crossings.push_back({step.busy_seconds, input.bytes, step.bytes_spilled, input.pieces});
    stages[crossing.to].bytes += input.bytes;
  }
}

}  // namespace headrace
