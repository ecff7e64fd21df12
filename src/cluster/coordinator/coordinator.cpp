#include "cluster/coordinator/coordinator.h"

#include <algorithm>
#include <ranges>

#include "base/clock.h"
#include "base/strings.h"
#include "cluster/worker/run_task.h"
#include "exec/arrow_memory.h"
#include "exec/body/body_operators.h"
#include "exec/failure/thresholds.h"
#include "plan/steps/call.h"
#include "plan/steps/read.h"

namespace headrace::cluster {
namespace {

using Until = Rounds::Until;

/// Raises what a local run would raise before it starts.
Job checked_job(const Plan& plan, const RunOptions& options, const ClusterOptions& cluster,
                bool measures) {
  if (!plan.missing_inputs.empty()) plan.missing_inputs.front().raise();
  Job job = describe_job(plan, options, cluster);
  job.measures = measures;
  RunOptions one_task{.threads = job.threads, .memory_limit = job.sizing.memory_limit};
  leave_room_for_arrow(plan, one_task);
  return job;
}

RunOptions own_options(RunOptions options, const Job& job) {
  options.spill_dir = job.spill_dir;
  if (!options.warn) options.warn = [](const Diagnostic& /*warning*/) {};
  return options;
}

/// A run's own folder in the shared spill folder, for crossings and staged parts. It is removed on
/// destruction, or by the next run if the coordinator is killed. Then no task can add to it.
PrivateFolder make_run_folder(const std::string& spill_dir) {
  try {
    return {spill_dir, "headrace-cluster-", "a folder in " + spill_dir, /*made=*/nullptr};
  } catch (const Error& error) {
    Diagnostic(error.diagnostic())
        .help("choose a folder that all workers share with `--spill-dir`")
        .raise();
  }
}

/// What only this process can read, such as its standard input, is copied to the run's folder.
Job in_folder(Job job, const std::string& folder, const RunOptions& options) {
  job.folder = folder;
  std::map<std::string, std::pair<std::string, std::uint64_t>> copies;
  for (PlannedFile& planned : job.files) {
    InputFile& file = planned.input;
    const bool is_own = file.path == kStandardInput || file.path.starts_with("/dev/fd/") ||
                        file.path.starts_with("/proc/");
    if (!is_own && !is_pipe(file)) continue;
    const auto [copy, is_new] =
        copies.try_emplace(file.path, path_in(folder, formatted("input-{}", copies.size())), 0);
    auto& [path, size] = copy->second;
    if (is_new) {
      const std::unique_ptr<WriteFile> to = create_file(path);
      copy_rest(*open_input(file), *to, [&] { check_interrupted(options.interrupted); });
      size = to->size();
    }
    file = {path, file.name, size, file.found_as.empty() ? file.path : file.found_as};
  }
  return job;
}

/// Whether provisional row numbers will not do: an expression reads them, they would not fit, or a
/// body would be called again to word an error.
bool needs_row_numbers(const Plan& plan) {
  const auto is_huge = [](const PlannedFile& file) {
    return file.input.size >> Origin::kRowBits != 0;
  };
  return std::ranges::any_of(plan.files, is_huge) ||
         std::ranges::any_of(plan.schedule, [&](StepId id) {
           if (body_step(plan.steps[id]) != nullptr) return true;
           const Read* const read = plan.steps[id].as<Read>();
           return read != nullptr &&
                  read->built.contains(
                      std::ranges::find(read->hidden, source_column::kRow, &Field::name)->id);
         });
}

void warn_of_restarts(const Plan& plan, unsigned restarts, const RunOptions& options) {
  for (const StepId id : plan.schedule) {
    if (!is_impure(plan.steps[id])) continue;
    const PlannedNode& node = plan.nodes[plan.steps[id].node];
    options.warn(Diagnostic::warning("W390", formatted("the body of `{}` ran {} on every piece",
                                                       node.name, counted(restarts + 1, "time")))
                     .at(node.span)
                     .note("the run started again without the groups that had failed"));
  }
}

}  // namespace

std::vector<Diagnostic> impurity_warnings(const Plan& plan) {
  std::vector<Diagnostic> warnings;
  for (const StepId id : plan.schedule) {
    if (!is_impure(plan.steps[id])) continue;
    const PlannedNode& node = plan.nodes[plan.steps[id].node];
    warnings.push_back(
        Diagnostic::warning(
            "W390",
            formatted("the body of `{}` is not declared pure, and a lost worker's pieces are "
                      "computed again",
                      node.name))
            .at(node.span)
            .note("the output then depends on when and where the body ran, and its effects can "
                  "happen twice")
            .help("if each result depends on its input alone, declare the body `pure`"));
  }
  return warnings;
}

Coordinator::Coordinator(const Plan& plan, const RunOptions& options, const ClusterOptions& cluster,
                         TaskRunner& runner, bool measures)
    : Coordinator(plan, options, checked_job(plan, options, cluster, measures), runner) {}

Coordinator::Coordinator(const Plan& plan, const RunOptions& options, Job job, TaskRunner& runner)
    : options_(own_options(options, job)),
      folder_(make_run_folder(job.spill_dir)),
      planned_(in_folder(std::move(job), folder_.path(), options),
               with_lasting_tables(plan, options)),
      rounds_(planned_, options_, runner),
      inputs_(planned_) {}

RunResult Coordinator::run() {
  const Stopwatch stopwatch;
  const Plan& plan = planned_.whole;
  for (const Diagnostic& warning : impurity_warnings(plan)) options_.warn(warning);
  check_outputs(plan, options_);
  if (options_.progress != nullptr) {
    options_.progress->bytes_total = 0;
    for (const PlannedFile& file : plan.files) options_.progress->bytes_total += file.input.size;
  }
  survey();

  unsigned restarts = 0;
  double abandoned_seconds = 0;
  std::uint64_t bytes_spilled = 0;
  for (; !attempt(); ++restarts) {
    abandoned_seconds = stopwatch.seconds();
    bytes_spilled += attempt_->report.totals.bytes_spilled;
    discard_attempt();
  }
  report_warnings(/*has_ended=*/true);
  if (restarts > 0) warn_of_restarts(plan, restarts, options_);

  RunResult result = attempt_->report.totals;
  Measurements& measured = attempt_->report.measurements;
  for (const FileCounts& file : inputs_.counts()) result.file_rows.push_back(file.rows);
  check_min_rows(plan, result.file_rows);
  attempt_->outputs.publish(rounds_, options_, result);
  for (StepId id = 0; id < plan.steps.size(); ++id)
    result.rows_out.push_back(measured.steps[id].rows_out);
  measured.file_rows = result.file_rows;
  measured.dead_letters = result.dead_letters;
  measured.bytes_spilled = result.bytes_spilled += bytes_spilled;
  measured.running_seconds = result.seconds = stopwatch.seconds();
  measured.restarts = restarts;
  measured.abandoned_seconds = abandoned_seconds;
  return result;
}

/// An impure body must not see rows that are taken back, so then all is checked beforehand.
void Coordinator::survey() {
  if (!needs_row_numbers(planned_.whole)) return;
  for (std::vector<Task> tasks; !(tasks = inputs_.tasks_to_count()).empty();) {
    inputs_.record(tasks, rounds_.run_or_raise(tasks));
  }
  inputs_.number_exactly();
  if (has_impure_body(planned_.whole)) verify_and_repair();
}

/// Returns whether a file has newly been found to need repair.
bool Coordinator::verify_and_repair() {
  for (std::vector<Task> tasks; !(tasks = inputs_.tasks_to_verify()).empty();) {
    const auto runs_here = [&](const Task& task) {
      return planned_.distributed.stages[task.stage].runs_here;
    };
    if (const auto own = std::ranges::find_if(tasks, runs_here); own != tasks.end()) tasks = {*own};
    const std::vector<TaskResult> results = run_tasks(tasks, {}, Until::FirstFailure);
    if (results.back().failure) results.back().failure->raise();
    inputs_.record(tasks, results);
  }
  return inputs_.plan_repairs();
}

std::vector<TaskResult> Coordinator::run_tasks(std::span<Task> tasks, const Briefing& briefing,
                                               Until until) {
  if (!planned_.distributed.runs_in_caller(tasks.front().stage, tasks.size())) {
    return rounds_.run(tasks, briefing, until);
  }
  std::vector<TaskResult> results;
  for (const Task& task : tasks) {
    if (results.emplace_back(rounds_.run_here(task, briefing)).failure) break;
  }
  return results;
}

bool Coordinator::attempt() {
  attempt_.emplace(planned_);
  if (options_.progress != nullptr)
    options_.progress->bytes_read = options_.progress->rows_read = 0;
  try {
    return run_stages() && write_letters();
  } catch (Failure& failure) {
    if (verify_and_repair()) return false;
    report_warnings(/*has_ended=*/false);
    exact_error(std::move(failure)).raise();
  }
}

bool Coordinator::run_stages() {
  const DistributedPlan& distributed = planned_.distributed;
  // Tasks that go on into a later stage, and so wait for all that it needs.
  std::map<StageId, std::vector<PlacedTask>> waiting;
  for (StageId stage = 0; stage < distributed.stages.size(); ++stage) {
    std::vector<PlacedTask> tasks =
        waiting.contains(stage) ? std::move(waiting[stage]) : tasks_of(stage);
    const std::optional<StepId> shortcut = distributed.shortcut(stage);
    if (shortcut && tasks.size() == 1) {
      tasks.front().task.goes_on = true;
      waiting[distributed.transfer(*shortcut).to] = std::move(tasks);
    } else if (!tasks.empty() && !run_stage(stage, std::move(tasks))) {
      return false;
    }
  }
  return true;
}

std::vector<PlacedTask> Coordinator::tasks_of(StageId stage) {
  if (!planned_.distributed.stages[stage].read)
    return assign_tasks(planned_, stage, attempt_->deliveries);
  std::vector<PlacedTask> tasks;
  for (Task& task : inputs_.tasks(stage))
    tasks.push_back({(2 * tasks.size()) + 1, std::move(task)});
  return tasks;
}

bool Coordinator::run_stage(StageId id, std::vector<PlacedTask> placed) {
  const Stopwatch stopwatch;
  const DistributedPlan& distributed = planned_.distributed;
  const ClusterStage& stage = distributed.stages[placed.front().task.stage];
  const Place places = attempt_->places[id] =
      stage.seams_of ? attempt_->places[distributed.transfer(stage.inputs.front()).from]
                     : placed.back().place + 2;

  // Enough for each receiver's range to be within a few percent of its share.
  constexpr std::size_t kSamplesPerWorker = 32;
  const std::size_t samples =
      kSamplesPerWorker * (1 + (planned_.job.sizing.workers / placed.size()));
  const std::uint64_t numbers = (kPieceNumbers - 1) / places;
  std::vector<Task> tasks;
  for (auto& [place, task] : placed) {
    task.first_piece = 1 + (place * numbers);
    task.end_piece = task.first_piece + numbers;
    task.samples = samples;
    tasks.push_back(std::move(task));
  }

  std::vector<TaskResult> results = run_tasks(
      tasks, briefing_for(tasks.front()), stage.scattered ? Until::AllEnd : Until::FirstFailure);
  if (!inputs_.record(tasks, results)) return false;

  std::optional<Failure> failure;
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (results[i].failure && !failure) {
      failure = {results[i].failure, tasks[i]};
    } else if (results[i].failure) {
      for (auto& [input, slice] : failure->task->slices) slice.end = tasks[i].slices.at(input).end;
      failure->is_one_of_several = true;
    }
    accept(placed[i].place, tasks[i], std::move(results[i]));
  }
  try {
    attempt_->report.check_row_caps();
  } catch (const Error& error) {
    failure = {TaskFailure::of(error)};
  }
  if (failure) throw *std::move(failure);
  if (stage.read && inputs_.has_new_inversion()) throw Failure{};
  for (const StepId input : stage.inputs) {
    // Rows that were not in the order that their sender vouched for would be passed over.
    const StepMeasurements& crossed = attempt_->report.measurements.steps[input];
    HEADRACE_CHECK(stage.runs_here || distributed.transfer(input).most_rows ||
                   crossed.rows_out == crossed.inputs.front().pieces.rows);
  }
  discard_crossings(stage.inputs);
  attempt_->report.add_seconds(id, stopwatch.seconds());
  return true;
}

Briefing Coordinator::briefing_for(const Task& task) {
  Briefing briefing{.files = inputs_.counts(), .earlier_letters = earlier_letters_};
  for (const ClusterStage* stage : stages_of(planned_.distributed, task)) {
    for (const std::vector<StepId>* transfers : {&stage->inputs, &stage->broadcasts}) {
      for (const StepId id : *transfers) {
        std::vector<ExchangeFile>& senders = briefing.senders[id];
        for (const auto& [place, sent] : attempt_->deliveries[id]) senders.push_back(sent.file);
      }
    }
  }
  return briefing;
}

void Coordinator::accept(Place place, const Task& task, TaskResult result) {
  for (const auto& [level, line] : result.traces) options_.trace(level, line);
  attempt_->report.add(task, result);
  if (result.failure) return;
  attempt_->outputs.add(place, result);
  if (result.letters.file.rows > 0) attempt_->letters.push_back(std::move(result.letters));
  for (auto& [id, sent] : result.sent) {
    if (sent.file.rows > 0) attempt_->deliveries[id][place] = std::move(sent);
  }
}

bool Coordinator::write_letters() {
  if (!planned_.whole.settings.errors.continues) return true;
  std::vector<Letters>& letters = attempt_->letters;
  if (std::ranges::any_of(letters, &Letters::has_failed_groups)) {
    std::vector<Letters>& kept = earlier_letters_.emplace_back();
    for (Letters& each : letters) {
      if (each.has_failed_groups) kept.push_back(std::exchange(each, {}));
    }
    return false;
  }

  Task task{.kind = Task::Kind::WriteLetters};
  const Briefing briefing{.files = inputs_.counts(),
                          .earlier_letters = earlier_letters_,
                          .letters = letters,
                          .renumbering = inputs_.renumbering()};
  TaskResult result = letters.empty() && earlier_letters_.empty()
                          ? rounds_.run_here(task, briefing)
                          : std::move(rounds_.run({&task, 1}, briefing, Until::AllEnd).front());
  const std::optional<TaskFailure> failure = result.failure;
  accept(0, task, std::move(result));
  if (!failure) return true;
  report_warnings(/*has_ended=*/true);
  failure->raise();
}

void Coordinator::discard_crossings(std::span<const StepId> transfers) {
  for (const StepId id : transfers) {
    for (const auto& [place, sent] : std::exchange(attempt_->deliveries[id], {})) {
      discard_file(sent.file.path);
    }
  }
}

void Coordinator::discard_attempt() {
  discard_crossings(std::ranges::to<std::vector>(std::views::keys(attempt_->deliveries)));
  for (const Letters& letters : attempt_->letters) discard_file(letters.file.path);
  attempt_->outputs.discard();
}

/// A task that had only provisional row numbers, or only some of the rows among which the first
/// failure lies, cannot word the error that a local run gives. It is run as it then would be.
TaskFailure Coordinator::exact_error(Failure failure) {
  HEADRACE_CHECK(failure.error.has_value());
  if (!failure.task || !impure_steps(planned_.distributed, *failure.task).empty())
    return *failure.error;
  Task& task = *failure.task;
  Briefing briefing = briefing_for(task);
  briefing.renumbering = inputs_.renumbering();

  const ClusterStage& stage = planned_.distributed.stages[task.stage];
  const bool has_numbers =
      !stage.read || !stage.broadcasts.empty() ||
      std::ranges::any_of(task.pieces, [](const Piece& piece) { return piece.split.from > 0; });
  const bool is_provisional = has_numbers && !briefing.renumbering.starts.empty();
  if (stage.runs_here || (!is_provisional && !failure.is_one_of_several)) return *failure.error;

  for (auto& [file, split, repaired] : task.pieces) {
    split.rows_before =
        briefing.renumbering.of({static_cast<std::uint32_t>(file), split.rows_before + 1}).row - 1;
  }
  return rounds_.run({&task, 1}, briefing, Until::AllEnd).front().failure.value_or(*failure.error);
}

void Coordinator::report_warnings(bool has_ended) const {
  for (const Diagnostic& warning : inputs_.repairs()) options_.warn(warning);
  for (const Diagnostic& warning : attempt_->report.warnings(has_ended)) options_.warn(warning);
}

}  // namespace headrace::cluster

namespace headrace {

RunResult execute_on_cluster(const Plan& plan, const RunOptions& options,
                             const ClusterOptions& cluster, TaskRunner& runner) {
  const Stopwatch stopwatch;
  RunResult result = cluster::Coordinator(plan, options, cluster, runner, /*measures=*/false).run();
  result.seconds = stopwatch.seconds();
  return result;
}

}  // namespace headrace
