#include "exec/tally.h"

#include <algorithm>

#include "base/strings.h"
#include "exec/run.h"
#include "exec/task_share.h"
#include "plan/steps/read.h"

namespace headrace {

namespace {

Diagnostic key_never_found(const Plan& plan, const Step& step, const std::string& name) {
  const ColumnSpec& column =
      *std::ranges::find(step.as<Read>()->options.columns, name,
                         [](const ColumnSpec& each) { return each.name.text; });
  return Diagnostic::warning(
             "W540", formatted("no row of `{}` had the key `{}`", plan.nodes[step.node].name,
                               printable(column.name_in_file())))
      .at(column.name.span, "read as null in every row")
      .help("check its spelling against the input");
}

}  // namespace

std::optional<Diagnostic> warning_of(const Plan& plan, const Tally& tally) {
  const Step& step = plan.steps[tally.step];
  if (step.as<Read>() != nullptr) {
    if (tally.rows > 0) return std::nullopt;
    return key_never_found(plan, step, tally.subject);
  }
  return Diagnostic::warning("W424", formatted("`{}`: {} ({})", plan.nodes[step.node].name,
                                               tally.subject, counted(tally.rows, "row")));
}

void report(Run& run, const Step& step, Tally tally) {
  tally.step = run.id_of(step);
  if (run.share() != nullptr) return run.share()->tallies.push_back(std::move(tally));
  if (std::optional<Diagnostic> warning = warning_of(run.plan(), tally))
    run.warn(*std::move(warning));
}

}  // namespace headrace
