#include "exec/execute.h"

#include <utility>

#include "base/address.h"
#include "base/buffer.h"
#include "base/clock.h"
#include "base/paths.h"
#include "exec/attempts.h"
#include "exec/body/body_operators.h"
#include "exec/dataflow.h"
#include "exec/default_resources.h"
#include "exec/failure/cascade.h"
#include "exec/failure/dead_letters.h"
#include "exec/memory_shares.h"
#include "exec/profiler.h"
#include "exec/run.h"
#include "exec/sink/tables.h"
#include "exec/task.h"
#include "exec/thread_pool.h"
#include "storage/resources.h"
#include "storage/scratch.h"

namespace headrace {
namespace {

/// Runs a whole plan in this process, as one task.
class LocalAttempts final : public Attempts {
 public:
  explicit LocalAttempts(TaskContext& task) : task_(task) {}

 private:
  void begin() override {
    run_.emplace(task_);
    if (task_.options.profiler != nullptr) task_.options.profiler->begin_attempt(*run_);
  }

  std::optional<RunResult> run_steps() override {
    RunResult result{.rows_out = headrace::run_steps(*run_)};
    result.rows_read = run_->progress().rows_read;
    result.bytes_read = run_->progress().bytes_read;
    for (std::size_t file = 0; file < task_.plan.files.size(); ++file)
      result.file_rows.push_back(task_.sources.rows(file));
    return result;
  }

  bool repair_order() override { return task_.sources.finish_verifying(*run_); }
  bool reject_failed_groups() override {
    return task_.rejections.add(*run_->dead_letters().end_round());
  }
  void reject_cascade() override { task_.rejections.add(*follow_cascade(task_)); }
  std::uint64_t write_letters() override { return run_->dead_letters().write(); }

  void show_warnings() override {
    for (const Diagnostic& warning : task_.sources.repairs()) task_.options.warn(warning);
    run_->warnings().show(task_.plan, task_.options.warn);
  }

  void publish(RunResult& result) override {
    run_->check_interrupted();
    run_->publisher().publish(result, &task_.plan);
  }

  TaskContext& task_;
  std::optional<Run> run_;
};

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
  refuse_address(options.spill_dir, "the spill folder of a run without a cluster");
  if (!options.warn) options.warn = [](const Diagnostic& /*warning*/) {};
  return options;
}

RunResult execute(const Plan& plan, const RunOptions& options) {
  if (!plan.missing_inputs.empty()) plan.missing_inputs.front().raise();
  if (std::optional<RunResult> idle = result_without_work(plan, options)) return *std::move(idle);
  const Stopwatch stopwatch;
  check_tables(plan, options);
  Progress progress;
  RunOptions settled = with_defaults(with_batches_for_bodies(options, plan), plan.settings);
  if (settled.progress == nullptr) settled.progress = &progress;
  std::vector<Split> splits(plan.files.size());
  for (std::size_t file = 0; file < splits.size(); ++file) splits[file].file = file;
  TaskContext task(plan, plan, std::move(splits), std::move(settled));
  fit_allocator_to(task.options.memory_limit, task.options.threads, resident_bytes);

  RunResult result = LocalAttempts(task).run_to_end(plan, *task.options.progress);
  result.bytes_spilled = task.spill.bytes_written();
  result.seconds = stopwatch.seconds();
  result.cut_sources = task.sources.cut_sources();
  return result;
}

}  // namespace headrace
