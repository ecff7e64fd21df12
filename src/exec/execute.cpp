#include "exec/execute.h"

#include <algorithm>
#include <utility>

#include "base/allocator.h"
#include "base/clock.h"
#include "base/paths.h"
#include "exec/arrow_memory.h"
#include "exec/body/body_operators.h"
#include "exec/dataflow.h"
#include "exec/default_resources.h"
#include "exec/failure/dead_letters.h"
#include "exec/failure/rejections.h"
#include "exec/failure/thresholds.h"
#include "exec/memory_shares.h"
#include "exec/profiler.h"
#include "exec/run.h"
#include "exec/sink/publisher.h"
#include "exec/source/findings.h"
#include "exec/spill/spill_space.h"
#include "exec/thread_pool.h"
#include "exec/window_memory.h"
#include "storage/resources.h"

namespace headrace {
namespace {

void report_warnings(Run& run) {
  for (const Diagnostic& warning : run.sources().repairs()) run.options().warn(warning);
  for (const Diagnostic& warning : run.take_warnings()) run.options().warn(warning);
}

/// Returns nothing if the run must start again, now knowing of an unsorted file or a failed group.
std::optional<RunResult> attempt(const Run::Shared& shared) {
  Run run(shared);
  run.progress().bytes_read = 0;
  run.progress().rows_read = 0;
  if (Profiler* profiler = run.options().profiler) profiler->begin_attempt(run);
  // A body that is not pure would notice a repair that comes late.
  if (has_impure_body(run.plan()) && may_repair_order(run.plan()) &&
      run.sources().finish_verifying(run)) {
    return std::nullopt;
  }
  RunResult result;
  try {
    result.rows_out = run_steps(run);
    if (run.dead_letters().reject_failed_groups()) return std::nullopt;
    result.rows_read = run.progress().rows_read;
    result.bytes_read = run.progress().bytes_read;
    for (std::size_t file = 0; file < run.plan().files.size(); ++file)
      result.file_rows.push_back(run.sources().rows(file));
    check_min_rows(run.plan(), result.file_rows);
    result.dead_letters = run.dead_letters().write();
  } catch (const Error& error) {
    if (error.diagnostic().exit_code == ExitCode::Interrupted) throw;
    if (run.sources().finish_verifying(run)) return std::nullopt;
    report_warnings(run);
    throw;
  }
  report_warnings(run);
  run.check_interrupted();
  run.publisher().publish(result, &run.plan());
  return result;
}

std::uint64_t memory_limit_for(const JobSettings& job, const RunOptions& options) {
  if (options.memory_limit != 0) return options.memory_limit;
  return job.memory_limit ? *job.memory_limit : default_memory_limit();
}

}  // namespace

unsigned threads_for(const JobSettings& job, const RunOptions& options) {
  const std::uint64_t limit = memory_limit_for(job, options);
  return threads_within(
      limit, options.threads != 0 ? options.threads : job.threads.value_or(available_cores()));
}

RunOptions with_defaults(RunOptions options, const JobSettings& job) {
  options.memory_limit = memory_limit_for(job, options);
  options.threads = threads_for(job, options);
  if (options.batch_rows == 0) {
    options.batch_rows =
        job.batch_rows.value_or(default_batch_rows(options.memory_limit, options.threads));
  }
  options.batch_rows = batch_rows_within(options.memory_limit, options.threads, options.batch_rows);
  if (options.spill_dir.empty()) options.spill_dir = default_spill_dir();
  refuse_url(options.spill_dir);
  if (!options.warn) options.warn = [](const Diagnostic& /*warning*/) {};
  return options;
}

RunResult execute(const Plan& plan, const RunOptions& options) {
  if (!plan.missing_inputs.empty()) plan.missing_inputs.front().raise();
  const Stopwatch stopwatch;
  Progress progress;
  RunOptions settled = with_defaults(with_batches_for_bodies(options, plan), plan.settings);
  if (settled.progress == nullptr) settled.progress = &progress;
  const std::uint64_t for_windows = leave_room_for_windows(plan, settled);
  leave_room_for_arrow(plan, settled, for_windows);
  std::uint64_t bytes = 0;
  for (const PlannedFile& file : plan.files) bytes += file.input.size;
  settled.progress->bytes_total = bytes;

  fit_allocator_to(settled.memory_limit, settled.threads, resident_bytes);
  ThreadPool pool(settled.threads);
  SpillSpace spill(settled.spill_dir);
  SourceFindings sources(plan);
  Rejections rejections(spill, settled);
  while (true) {
    if (auto result = attempt({plan, settled, pool, spill, sources, rejections})) {
      result->bytes_spilled = spill.bytes_written();
      result->seconds = stopwatch.seconds();
      result->cut_sources = sources.cut_sources();
      return *std::move(result);
    }
  }
}

}  // namespace headrace
