// `headrace run`, and `headrace check`, which stops once it has the plan.
#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/address.h"
#include "base/clock.h"
#include "cli/arguments.h"
#include "cli/console.h"
#include "cli/job.h"
#include "exec/execute.h"
#include "exec/profiler.h"
#include "exec/run_options.h"
#include "inspect/analyze.h"
#include "plan/bind/output_paths.h"
#include "plan/increment/increment.h"
#include "storage/file_system.h"
#include "storage/stores.h"

namespace headrace::cli {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

std::string rough_time(double seconds) {
  const auto whole = static_cast<std::uint64_t>(seconds) + 1;
  if (whole < 90) return formatted("{} s", whole);
  if (whole < 5400) return formatted("{} min", (whole + 30) / 60);
  return formatted("{:.1f} h", seconds / 3600);
}

std::string describe(const Progress& progress, double seconds) {
  const std::uint64_t total = progress.bytes_total;
  const std::uint64_t read = progress.bytes_read;
  const std::uint64_t rows = progress.rows_read;
  if (total > 0 && read >= total) {
    return formatted("read {} ({}), finishing", counted(rows, "row"), byte_size(read));
  }
  const std::string rate = counted(static_cast<std::uint64_t>(rows / seconds), "row");
  if (total == 0 || read == 0) return formatted("read {}, {}/s", byte_size(read), rate);
  return formatted("read {} of {} ({}%), {}/s, {} left", byte_size(read), byte_size(total),
                   100 * read / total, rate, rough_time(seconds * (total - read) / read));
}

void redraw_progress(const std::stop_token& stop, const Progress& progress) {
  const Clock::time_point start = Clock::now();
  std::mutex mutex;
  std::condition_variable_any stopped;
  std::unique_lock lock(mutex);
  Seconds pause(1);
  while (!stopped.wait_for(lock, stop, pause, [&] { return stop.stop_requested(); })) {
    show_status(describe(progress, Seconds(Clock::now() - start).count()));
    pause = Seconds(0.2);
  }
  show_status({});
}

/// Redraws one line of standard error until the thread is destroyed, starting after a second.
std::jthread show_progress(const Progress& progress) {
  return std::jthread(redraw_progress, std::cref(progress));
}

using Outputs = std::vector<RunResult::Output>;

/// "3 rows to a.csv, 1 row to b.csv", or only totals if there are many.
std::string describe_outputs(const Outputs& outputs) {
  constexpr std::size_t kMaxNamed = 4;
  std::vector<std::string> parts;
  std::uint64_t rows = 0;
  for (const auto& output : outputs) {
    parts.push_back(formatted("{} to {}", counted(output.rows, "row"), printable(output.path)));
    rows += output.rows;
  }
  if (outputs.size() <= kMaxNamed) return outputs.empty() ? "no file" : join(parts);
  return formatted("{} to {} and {}", counted(rows, "row"), printable(outputs.front().path),
                   counted(outputs.size() - 1, "other file"));
}

std::string summarise(const Plan& plan, const RunResult& result) {
  if (plan.increment && !plan.increment->has_new_files())
    return formatted("no new files, so {} is as it was", plan.increment->table->shown());
  std::string line =
      formatted("read {} ({}) and wrote {} in {:.2f} s", counted(result.rows_read, "row"),
                byte_size(result.bytes_read), describe_outputs(result.outputs), result.seconds);
  if (result.bytes_spilled > 0) line += formatted(", spilling {}", byte_size(result.bytes_spilled));
  for (const RunResult::Table& table : result.tables) {
    line += table.is_committed
                ? formatted("; committed version {} of {}", table.version, printable(table.path))
                : formatted("; {} needed no commit", printable(table.path));
  }
  return line;
}

std::string summarise_sample(const RunResult& result, std::uint64_t sample_rows) {
  return formatted(
      "dry run: checked only the {} read (at most {} of each Source but lookup tables), and "
      "wrote nothing",
      counted(result.rows_read, "row"), sample_rows);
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
  const std::jthread progress_thread = show_progress(progress);
  return run();
}

/// A run that fails leaves the trace of what it did until then.
RunResult execute_profiled(const Plan& plan, RunOptions options, const RunArguments& arguments,
                           double planning_seconds) {
  refuse_address(arguments.profile, "the file of `--profile`");
  check_extra_output(plan, "--profile", arguments.profile);
  // It is opened before the run, so that a wrong path does not waste that.
  const std::unique_ptr<WriteFile> file = create_file(arguments.profile, WriteMode::Replace);
  Profiler profiler;
  options.profiler = &profiler;
  const auto write = [&] {
    file->write(chrome_trace(plan, profiler.timeline(), planning_seconds));
  };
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

Diagnostic letters_warning(const RunResult& result, const RunArguments& arguments) {
  if (!arguments.sample_rows && !arguments.strict) return dead_letter_warning(result);
  return Diagnostic::warning(
      "W420", formatted("a run would dead-letter {}", counted(result.dead_letters, "row")));
}

/// Leaves the plan in `plan`, as the report of a failure needs it.
RunResult plan_and_run(const RunArguments& arguments, RunReport& report, Plan& plan) {
  const JobArguments& job = arguments.job;
  const Warn warn = warn_into(report);
  const Stopwatch planning;
  std::optional<RememberedListings> remembering(std::in_place);
  const Graph graph = load_job(job, Purpose::Run, warn);
  plan = plan_job(graph, plan_options(job, arguments.sample_rows), warn);
  remembering.reset();
  RunOptions options = run_options(job);
  options.interrupted = &catch_interrupts();
  report.start(plan);
  report.check_strict();

  options.discard_outputs = arguments.sample_rows.has_value();
  options.holds_streams = arguments.strict;
  options.warn = warn;
  options.before_publishing = [&](const RunResult& result) {
    if (arguments.strict && result.dead_letters > 0) warn(letters_warning(result, arguments));
    report.check_strict();
  };
  RunResult result =
      arguments.profile.empty()
          ? execute_showing_progress(plan, std::move(options), job.quiet,
                                     open_cluster(job, graph).get())
          : execute_profiled(plan, std::move(options), arguments, planning.seconds());

  if (arguments.sample_rows) {
    print_line(summarise_sample(result, *arguments.sample_rows));
    result.outputs.clear();
    result.dead_letter_files.clear();
  } else if (!job.quiet) {
    print_line(summarise(plan, result));
  }
  if (result.dead_letters > 0) warn(letters_warning(result, arguments));
  return result;
}

}  // namespace

ExitCode perform(const RunArguments& arguments) {
  Plan plan;
  RunReport report(arguments.report, arguments.strict);
  try {
    const RunResult result = plan_and_run(arguments, report, plan);
    report.succeed(result);
    return result.dead_letters == 0 ? ExitCode::Ok : ExitCode::DeadLetters;
  } catch (...) {
    if (const auto unwritten = report.fail(current_diagnostic())) print_diagnostic(*unwritten);
    throw;
  }
}

ExitCode perform(const CheckArguments& arguments) {
  RunReport report({}, arguments.strict);
  const Warn warn = warn_into(report);
  const Survey no_samples;
  PlanOptions options = plan_options(arguments.job, {});
  options.survey = &no_samples;
  const Plan plan = plan_job(load_job(arguments.job, Purpose::Describe, warn), options, warn);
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
