#include <map>

#include "plan/rewrite/rules.h"
#include "plan/schedule.h"
#include "plan/steps/pass_through.h"

namespace headrace {

void unfuse_nodes(Plan& plan) {
  std::map<StepId, StepId> held;
  for (const StepId id : live_steps(plan)) {
    for (std::size_t input = 0; input < plan.steps[id].inputs.size(); ++input) {
      const StepId from = plan.steps[id].inputs[input];
      const NodeId node = plan.steps[from].node;
      if (node == plan.steps[id].node) continue;
      const auto [hold, is_new] = held.emplace(from, plan.steps.size());
      if (is_new)
        plan.steps.push_back({node, {from}, std::make_shared<Hold>("it has made them all")});
      plan.steps[id].inputs[input] = hold->second;
      plan.steps[hold->second].written = plan.steps[from].written;
    }
  }
}

}  // namespace headrace
