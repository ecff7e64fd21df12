#include "plan/stages.h"

#include <algorithm>

namespace headrace {

StageGraph cut_stages(const Plan& plan) {
  StageGraph graph{.stage_of = std::vector<std::size_t>(plan.steps.size())};
  for (const StepId id : plan.schedule) {
    const Step& step = plan.steps[id];
    const Operation& operation = step.operation;
    std::optional<std::size_t> fused;
    bool gathers = false;
    for (std::size_t input = 0; input < step.inputs.size(); ++input) {
      const std::optional<Crossing> crossing = operation.crossing(input);
      gathers = gathers || (crossing && crossing->kind == Crossing::Kind::Gather);
      if (!fused && !crossing && operation.streams(input)) fused = input;
    }

    const std::size_t stage = fused ? graph.stage_of[step.inputs[*fused]] : graph.stages.size();
    if (!fused) graph.stages.push_back({.single_piece = gathers});
    graph.stage_of[id] = stage;
    for (std::size_t input = 0; input < step.inputs.size(); ++input) {
      if (input == fused) continue;
      const std::size_t from = graph.stage_of[step.inputs[input]];
      graph.stages[from].members.push_back({id, input});
      if (auto crossing = operation.crossing(input)) {
        graph.crossings.push_back({from, stage, id, input, *std::move(crossing)});
      }
    }
    graph.stages[stage].members.push_back({id, std::nullopt});
  }
  return graph;
}

std::vector<NodeId> nodes_of(const Plan& plan, const PlannedStage& stage) {
  std::vector<NodeId> nodes;
  for (const PlannedStage::Member& member : stage.members) {
    const NodeId node = plan.steps[member.step].node;
    if (!std::ranges::contains(nodes, node)) nodes.push_back(node);
  }
  return nodes;
}

}  // namespace headrace
