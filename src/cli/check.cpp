// `headrace check`
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/job.h"

namespace headrace::cli {

ExitCode perform(const CheckArguments& arguments) {
  RunReport report({}, arguments.strict);
  const Warn warn = warn_into(report);
  const Plan plan =
      plan_job(load_job(arguments.job, Purpose::Describe, warn), arguments.job, {}, warn);
  warn_of_missing_inputs(plan, warn);
  report.check_strict();
  if (!arguments.job.quiet) {
    print_line(formatted("{} is valid: {}, {}; no rows were read",
                         printable(arguments.job.pipeline), counted(plan.nodes.size(), "node"),
                         counted(plan.files.size(), "input file")));
  }
  return ExitCode::Ok;
}

}  // namespace headrace::cli
