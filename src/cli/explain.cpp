// `headrace explain`
#include "plan/explain/explain.h"

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/job.h"
#include "exec/execute.h"

namespace headrace::cli {

ExitCode perform(const ExplainArguments& arguments) {
  const Plan plan = plan_job(arguments.job);
  warn_of_missing_inputs(plan);
  const ExplainOptions options{.threads = threads_for(plan.settings, run_options(arguments.job))};
  if (arguments.format == "json") {
    print_data(explain_json(plan, options));
  } else if (arguments.format == "dot") {
    print_data(explain_dot(plan, options));
  } else {
    print_data(explain_text(plan, options));
  }
  return ExitCode::Ok;
}

}  // namespace headrace::cli
