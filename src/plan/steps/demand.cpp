#include "plan/steps/demand.h"

#include <utility>

namespace headrace {

void replace_sinks(Plan& plan, Demand demand, std::vector<StepId> inputs) {
  NodeId sink = 0;
  for (NodeId id = 0; id < plan.nodes.size(); ++id) {
    if (plan.nodes[id].kind != NodeKind::Sink) continue;
    plan.nodes[id].ports.front().step = plan.steps.size();
    sink = id;
  }
  plan.steps.push_back({sink, std::move(inputs), std::make_unique<Demand>(std::move(demand))});
}

}  // namespace headrace
