#include "cli/job.h"

#include <csignal>
#include <cstdlib>
#include <ctime>
#include <initializer_list>

#include "base/address.h"
#include "cli/python.h"
#include "cluster/in_process.h"
#include "storage/file_system.h"
#include "storage/stores.h"

namespace headrace::cli {
namespace {

void check_base_dir(const std::optional<std::string>& path) {
  if (!path || path->empty()) return;
  refuse_address(*path, "the base folder");
  if (is_folder(*path)) return;
  Diagnostic::error("E450", formatted("`--base-dir`: there is no folder `{}`", printable(*path)))
      .raise();
}

std::atomic<bool> interrupted = false;

/// The first signal ends the run cleanly, and a later one ends the process. Those of the next
/// second are the same request: `timeout` sends its signal twice.
void on_interrupt(int signal) {
  constexpr std::int64_t kNanosPerSecond = 1'000'000'000;
  static constinit std::atomic<std::int64_t> first = 0;
  timespec time{};
  ::clock_gettime(CLOCK_MONOTONIC, &time);
  const std::int64_t now = (time.tv_sec * kNanosPerSecond) + time.tv_nsec;
  interrupted = true;
  std::int64_t since = 0;
  if (first.compare_exchange_strong(since, now) || now - since < kNanosPerSecond) return;
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

std::uint64_t number_in(const char* variable) {
  const char* const text = std::getenv(variable);
  return text != nullptr ? std::strtoull(text, nullptr, 10) : 0;
}

}  // namespace

void attach_bodies(Graph& graph) {
  for (const auto& [name, spec] : function_nodes(graph)) {
    if (spec->function.text.empty()) continue;
    const PythonHooks& python = need_python(formatted("the `function` node `{}`", printable(name)));
    spec->body = python.find_body(*spec, graph.settings.base_dir);
  }
}

Warn warn_into(RunReport& report) {
  return [&report](const Diagnostic& warning) {
    print_diagnostic(warning);
    report.add_warning(warning);
  };
}

LoadOptions load_options(const JobArguments& job) {
  check_base_dir(job.base_dir);
  return {.base_dir = job.base_dir,
          .rules_path = job.rules_path,
          .variables = job.variables,
          .now = job.now,
          .contents = job.query_text ? job.query_text : piped_pipeline(job.pipeline),
          .query = job.query};
}

Graph load_job(const JobArguments& job, Purpose purpose, const Warn& warn) {
  if (job.cluster) need_python("`--cluster`");
  const RememberedListings remembering;
  std::vector<Diagnostic> warnings;
  Graph graph = load_pipeline(job.pipeline, load_options(job), warnings);
  if (purpose == Purpose::Run) attach_bodies(graph);
  for (const Diagnostic& warning : warnings) warn(warning);
  return graph;
}

PlanOptions plan_options(const JobArguments& job, std::optional<std::uint64_t> sample_rows) {
  return {.rewrite = !job.no_rewrite,
          .now = job.now,
          .batch_id = job.batch_id,
          .sample_rows = sample_rows,
          .full_refresh = job.full_refresh};
}

Plan plan_job(const Graph& graph, const PlanOptions& options, const Warn& warn) {
  Plan plan = make_plan(graph, options);
  for (const Diagnostic& warning : plan.warnings) warn(warning);
  return plan;
}

void warn_of_missing_inputs(const Plan& plan, const Warn& warn) {
  for (Diagnostic missing : plan.missing_inputs) {
    missing.severity = Diagnostic::Severity::Warning;
    warn(missing);
  }
}

RunOptions run_options(const JobArguments& job) {
  const char* spill = std::getenv("HEADRACE_FORCE_SPILL");
  return {.threads = job.threads,
          .batch_rows = job.batch_size,
          .memory_limit = job.memory_limit,
          .spill_dir = job.spill_dir,
          .force_spill = spill != nullptr && std::string_view(spill) == "1",
          .force = job.force,
          .warn = print_diagnostic,
          .trace = [finest = job.log_level](std::string_view level, std::string_view line) {
            print_trace(level, line, finest);
          }};
}

explore::Subject subject_of(const JobArguments& job) {
  RunOptions running = run_options(job);
  running.trace = {};
  return {job.pipeline, load_options(job), plan_options(job, {}), running, attach_bodies};
}

const std::atomic<bool>& catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = on_interrupt;
  for (const int signal : {SIGINT, SIGTERM}) ::sigaction(signal, &action, nullptr);
  return interrupted;
}

std::unique_ptr<ClusterClient> open_cluster(const JobArguments& job, const Graph& graph) {
  if (job.cluster) {
    return need_python("`--cluster`").open_cluster(*job.cluster, {graph, {}, catch_interrupts()});
  }
  const auto workers = static_cast<unsigned>(number_in("HEADRACE_FORCE_CLUSTER"));
  if (workers == 0) return nullptr;
  return make_in_process_cluster(
      {.workers = workers, .piece_bytes = number_in("HEADRACE_PIECE_BYTES")},
      number_in("HEADRACE_TASKS_RUN_TWICE") != 0, [bytes = encode_graph({graph})] {
        Graph copy = decode_graph(bytes).graph;
        attach_bodies(copy);
        return copy;
      });
}

}  // namespace headrace::cli
