// `headrace run`
#include <fcntl.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <ctime>

#include "base/clock.h"
#include "base/file.h"
#include "base/paths.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/forced_cluster.h"
#include "cli/job.h"
#include "cli/progress_line.h"
#include "exec/execute.h"
#include "exec/profiler.h"
#include "inspect/analyze.h"

namespace headrace::cli {
namespace {

using Outputs = std::vector<RunResult::Output>;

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

void catch_interrupts() {
  struct sigaction action {};
  action.sa_handler = on_interrupt;
  for (const int signal : {SIGINT, SIGTERM}) ::sigaction(signal, &action, nullptr);
}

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

RunResult execute_showing_progress(const Plan& plan, RunOptions options, const JobArguments& job) {
  const auto run = [&, cluster = forced_cluster(job)] {
    return cluster ? execute_on_cluster(plan, options, cluster->options, *cluster->runner)
                   : execute(plan, options);
  };
  if (job.quiet || !is_terminal()) return run();
  Progress progress;
  options.progress = &progress;
  const ProgressLine line(progress);
  return run();
}

/// Opened before the run, so that a wrong path does not waste it.
File open_profile(const std::string& path, const Plan& plan, const std::string& pipeline) {
  const std::string real = real_path(path);
  const auto is_it = [&](const PlannedFile& file) { return real_path(file.input.path) == real; };
  if (real_path(pipeline) == real || std::ranges::any_of(plan.files, is_it)) {
    Diagnostic::error(
        "E322", formatted("`--profile` would overwrite {}, which the run reads", printable(path)))
        .raise();
  }
  const int descriptor = ::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (descriptor < 0) raise_io_error("write", path, errno);
  return {descriptor, path};
}

/// A run that fails leaves the trace of what it did until then.
RunResult execute_profiled(const Plan& plan, RunOptions options, const RunArguments& arguments,
                           double planning_seconds) {
  const File file = open_profile(arguments.profile, plan, arguments.job.pipeline);
  Profiler profiler;
  options.profiler = &profiler;
  const auto write = [&] { file.write(chrome_trace(plan, profiler.timeline(), planning_seconds)); };
  RunResult result;
  try {
    result = execute_showing_progress(plan, std::move(options), arguments.job);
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
  const Plan plan = plan_job(job, sample_rows, Purpose::Run);
  RunOptions options = run_options(job);
  options.interrupted = &interrupted;
  catch_interrupts();
  options.discard_outputs = sample_rows.has_value();
  const RunResult result =
      profile.empty() ? execute_showing_progress(plan, std::move(options), job)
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
