#include "exec/tally.h"

#include "base/strings.h"
#include "exec/run.h"
#include "exec/task_share.h"

namespace headrace {

Diagnostic warning_of(const Plan& plan, const Tally& tally) {
  const Step& step = plan.steps[tally.step];
  return Diagnostic::warning("", formatted("`{}`: {} ({})", plan.nodes[step.node].name,
                                           tally.subject, counted(tally.rows, "row")));
}

void report(Run& run, const Step& step, Tally tally) {
  tally.step = run.id_of(step);
  if (run.share() == nullptr) return run.warn(warning_of(run.plan(), tally));
  run.share()->tallies.push_back(std::move(tally));
}

}  // namespace headrace
