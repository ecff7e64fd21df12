#include "plan/narrow.h"

#include "plan/steps/compute.h"

namespace headrace {

void narrow_columns(Plan& plan, bool as_written) {
  // Under `continue`, dead letters are an output.
  const bool keep_failures = as_written || plan.settings.errors.continues;
  for (Step& step : plan.steps) step.wanted = as_written ? step.written : ColumnSet{};
  for (auto id = plan.schedule.rbegin(); id != plan.schedule.rend(); ++id) {
    Step& step = plan.steps[*id];
    // Dropping unwanted statements may leave none that can fail, and so no use for the site.
    if (step.as<Compute>() != nullptr) step.operation.narrow(step.wanted, keep_failures);
    ColumnSet kept = step.wanted;
    // A Source reports its failed rows from the raw file.
    if (step.operation.can_fail() && !step.inputs.empty()) kept.insert(step.failure.columns());
    step.needs = step.operation.narrow(kept, keep_failures);
    for (std::size_t input = 0; input < step.inputs.size(); ++input) {
      plan.steps[step.inputs[input]].wanted.insert(step.needs[input]);
    }
  }
}

}  // namespace headrace
