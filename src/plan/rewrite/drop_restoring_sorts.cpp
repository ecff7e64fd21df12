// A window, a Cull or a Reshape sorts its rows into groups, and afterwards returns them to their
// sequence. Where no output depends on that sequence, they stay as the first sort left them.
#include <algorithm>

#include "plan/rewrite/rules.h"
#include "plan/steps/compute.h"
#include "plan/steps/pass_through.h"

namespace headrace {
namespace {

bool sorts_after_groups(const Step& step) {
  const Sort* const sort = step.as<Sort>();
  return sort != nullptr && sort->follows_groups;
}

}  // namespace

void drop_restoring_sorts(Plan& plan) {
  if (std::ranges::none_of(plan.steps, sorts_after_groups)) return;
  for (const StepId id : analyse_steps(plan)) {
    Step& step = plan.steps[id];
    if (!sorts_after_groups(step) || step.properties.sequence == SequenceNeed::Outputs) continue;
    step.operation = std::make_shared<Compute>();
    plan.rewrites.push_back(
        {"drop_sort", step.node, true,
         "the rows stay in their groups, as no output depends on their sequence"});
  }
}

}  // namespace headrace
