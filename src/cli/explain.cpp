// `headrace explain`
#include "plan/explain/explain.h"

#include "base/clock.h"
#include "cli/arguments.h"
#include "cli/console.h"
#include "cli/job.h"
#include "exec/execute.h"
#include "explore/explore.h"
#include "inspect/analyze.h"
#include "plan/explain/codes.h"

namespace headrace::cli {

ExitCode perform(const ExplainArguments& arguments) {
  std::optional<explore::Report> html;
  if (arguments.format == "html") html.emplace(subject_of(arguments.job));
  const Stopwatch planning;
  const Graph graph = load_job(arguments.job, arguments.analyze ? Purpose::Run : Purpose::Describe);
  const Plan plan = plan_job(graph, arguments.job);
  const double planning_seconds = planning.seconds();
  RunOptions running = run_options(arguments.job);
  if (html) html->listen_to(running);
  Explainer explain = [&](const Plan& shown, const ExplainOptions& options) {
    if (html) return html->explain(shown, options);
    if (arguments.format == "json") return explain_json(shown, options);
    return arguments.format == "dot" ? explain_dot(shown, options) : explain_text(shown, options);
  };

  if (!arguments.analyze) warn_of_missing_inputs(plan);

  if (const std::unique_ptr<ClusterClient> cluster = open_cluster(arguments.job, graph)) {
    running.interrupted = &catch_interrupts();
    const ClusterOptions size = cluster->options();
    print_data(arguments.analyze
                   ? analyze_on_cluster(plan, running, size, *cluster, explain, planning_seconds)
                   : explain_on_cluster(plan, running, size, explain));
    return ExitCode::Ok;
  }

  ExplainOptions options{.threads = threads_for(plan.settings, running)};
  Measurements measured;
  if (arguments.analyze) {
    measured = analyze(plan, running);
    measured.planning_seconds = planning_seconds;
    options.measured = &measured;
  }
  print_data(explain(plan, options));
  return ExitCode::Ok;
}

ExitCode perform(const CodeArguments& arguments) {
  print_data(explain_code(arguments.code));
  return ExitCode::Ok;
}

}  // namespace headrace::cli
