// `headrace run`
#include <fcntl.h>

#include <cerrno>

#include "base/clock.h"
#include "base/file.h"
#include "cli/cluster.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/interrupts.h"
#include "cli/job.h"
#include "cli/progress_line.h"
#include "exec/execute.h"
#include "exec/profiler.h"
#include "inspect/analyze.h"
#include "plan/bind/output_paths.h"

namespace headrace::cli {
namespace {

using Outputs = std::vector<RunResult::Output>;

/// "3 rows to a.csv, 1 row to b.csv", or only totals if there are many.
std::string describe_outputs(const Outputs& outputs) {
  constexpr std::size_t kMostNamed = 4;
  std::vector<std::string> parts;
  std::uint64_t rows = 0;
  for (const auto& output : outputs) {
    parts.push_back(formatted("{} to {}", counted(output.rows, "row"), printable(output.path)));
    rows += output.rows;
  }
  if (outputs.size() <= kMostNamed) return outputs.empty() ? "no file" : join(parts);
  return formatted("{} to {} and {}", counted(rows, "row"), printable(outputs.front().path),
                   counted(outputs.size() - 1, "other file"));
}

std::string summarise(const RunResult& result) {
  std::string line =
      formatted("read {} ({}) and wrote {} in {:.2f} s", counted(result.rows_read, "row"),
                byte_size(result.bytes_read), describe_outputs(result.outputs), result.seconds);
  if (result.bytes_spilled > 0) line += formatted(", spilling {}", byte_size(result.bytes_spilled));
  return line;
}

std::string summarise_sample(const RunResult& result, std::uint64_t sample_rows) {
  return formatted(
      "dry run: checked only the {} read (at most {} of each Source), and wrote nothing",
      counted(result.rows_read, "row"), sample_rows);
}

Diagnostic report_dead_letters(const RunResult& result, bool is_sample) {
  const std::string rows = counted(result.dead_letters, "row");
  if (is_sample) return Diagnostic::warning("", formatted("a run would dead-letter {}", rows));
  const Outputs& files = result.dead_letter_files;
  if (!files.empty()) {
    return Diagnostic::warning("", formatted("dead-lettered {}", describe_outputs(files)));
  }
  return Diagnostic::warning("", formatted("dead-lettered {}, to no file", rows))
      .help("set `error_handling.dlq.path` to keep them, each with its reason");
}

RunResult execute_showing_progress(const Plan& plan, RunOptions options, bool quiet,
                                   ClusterClient* cluster = nullptr) {
  const auto run = [&] {
    return cluster != nullptr ? execute_on_cluster(plan, options, cluster->options(), *cluster)
                              : execute(plan, options);
  };
  if (quiet || !is_terminal()) return run();
  Progress progress;
  options.progress = &progress;
  const ProgressLine line(progress);
  return run();
}

/// Opened before the run, so that a wrong path does not waste it.
File open_profile(const std::string& path, const Plan& plan) {
  check_extra_output(plan, "--profile", path);
  const int descriptor = ::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (descriptor < 0) raise_io_error("write", path, errno);
  return {descriptor, path};
}

/// A run that fails leaves the trace of what it did until then.
RunResult execute_profiled(const Plan& plan, RunOptions options, const RunArguments& arguments,
                           double planning_seconds) {
  const File file = open_profile(arguments.profile, plan);
  Profiler profiler;
  options.profiler = &profiler;
  const auto write = [&] { file.write(chrome_trace(plan, profiler.timeline(), planning_seconds)); };
  RunResult result;
  try {
    result = execute_showing_progress(plan, std::move(options), arguments.job.quiet);
  } catch (const Error&) {
    write();
    throw;
  }
  write();
  return result;
}

}  // namespace

ExitCode perform(const RunArguments& arguments) {
  const auto& [job, sample_rows, profile] = arguments;
  const Stopwatch planning;
  const Graph graph = load_job(job, Purpose::Run);
  const Plan plan = plan_job(graph, job, sample_rows);
  RunOptions options = run_options(job);
  options.interrupted = &catch_interrupts();
  options.discard_outputs = sample_rows.has_value();
  const RunResult result =
      profile.empty() ? execute_showing_progress(plan, std::move(options), job.quiet,
                                                 open_cluster(job, graph).get())
                      : execute_profiled(plan, std::move(options), arguments, planning.seconds());

  if (sample_rows) {
    print_line(summarise_sample(result, *sample_rows));
  } else if (!job.quiet) {
    print_line(summarise(result));
  }
  if (result.dead_letters == 0) return ExitCode::Ok;
  print_diagnostic(report_dead_letters(result, sample_rows.has_value()));
  return ExitCode::DeadLetters;
}

}  // namespace headrace::cli
