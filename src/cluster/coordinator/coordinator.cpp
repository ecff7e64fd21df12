#include "cluster/coordinator/coordinator.h"

#include <algorithm>
#include <ranges>

#include "base/address.h"
#include "base/strings.h"
#include "cluster/worker/run_task.h"
#include "exec/body/body_operators.h"
#include "exec/format_memory.h"
#include "exec/sink/tables.h"
#include "plan/steps/read.h"

namespace headrace::cluster {
namespace {

using Until = Rounds::Until;

/// The caller reads ahead too, as it cuts inputs and joins parts.
constexpr std::uint64_t kLimitPerStoreByte = 16;

/// Raises what a local run would raise before it starts.
Job checked_job(const Plan& plan, const RunOptions& options, const ClusterOptions& cluster,
                bool measures) {
  if (!plan.missing_inputs.empty()) plan.missing_inputs.front().raise();
  Job job = describe_job(plan, options, cluster);
  job.measures = measures;
  RunOptions one_task{.threads = job.threads,
                      .memory_limit = job.sizing.memory_limit,
                      .crosses_bucket = is_address(job.spill_dir)};
  leave_room_for_formats(plan, one_task);
  return job;
}

RunOptions own_options(RunOptions options, const Job& job) {
  options.spill_dir = local_spill_dir(job);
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
      to->flush();
      size = to->size();
    }
    file = {path, file.name, size, file.found_as.empty() ? file.path : file.found_as};
  }
  return job;
}

/// Whether rows must be counted before they are read: an expression reads their numbers,
/// provisional numbers would not fit, or an impure body would see the rows after a cut that is in
/// the wrong place.
bool needs_row_numbers(const Plan& plan) {
  const auto is_huge = [](const PlannedFile& file) {
    return file.input.size >> Origin::kRowBits != 0;
  };
  return std::ranges::any_of(plan.files, is_huge) || has_impure_body(plan) ||
         std::ranges::any_of(plan.schedule, [&](StepId id) {
           const Read* const read = plan.steps[id].as<Read>();
           return read != nullptr &&
                  read->built.contains(
                      std::ranges::find(read->hidden, source_column::kRow, &Field::name)->id);
         });
}

void warn_of_restarts(const Plan& plan, unsigned attempts, const RunOptions& options) {
  for (const StepId id : plan.schedule) {
    if (!is_impure(plan.steps[id])) continue;
    const PlannedNode& node = plan.nodes[plan.steps[id].node];
    options.warn(Diagnostic::warning("W390", formatted("the body of `{}` ran {} on every piece",
                                                       node.name, counted(attempts, "time")))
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
      stores_(job.sizing.memory_limit / kLimitPerStoreByte, options_.spill_dir,
              options_.interrupted),
      folder_(make_run_folder(job.spill_dir)),
      planned_(in_folder(std::move(job), folder_.path(), options),
               with_lasting_tables(plan, options_)),
      rounds_(planned_, options_, runner),
      inputs_(planned_) {}

RunResult Coordinator::run() {
  const Plan& plan = planned_.whole;
  for (const Diagnostic& warning : impurity_warnings(plan)) options_.warn(warning);
  check_outputs(plan, options_);
  if (needs_row_numbers(plan)) count_rows();
  Progress unseen;
  return run_to_end(plan, options_.progress != nullptr ? *options_.progress : unseen);
}

void Coordinator::count_rows() {
  for (std::vector<Task> tasks; !(tasks = inputs_.tasks_to_count()).empty();) {
    inputs_.record(tasks, rounds_.run_or_raise(tasks));
  }
  inputs_.number_exactly();
}

void Coordinator::begin() {
  if (attempts_ > 0) {
    abandoned_seconds_ = stopwatch_.seconds();
    abandoned_spill_ += attempt_->report.totals.bytes_spilled;
    discard_crossings(std::ranges::to<std::vector>(std::views::keys(attempt_->deliveries)));
    for (const Letters& letters : attempt_->letters) discard_file(letters.file.path);
    attempt_->outputs.discard();
  }
  attempt_.emplace(planned_);
}

bool Coordinator::repair_order() {
  for (std::vector<Task> tasks; !(tasks = inputs_.tasks_to_verify()).empty();) {
    const auto runs_here = [&](const Task& task) {
      return planned_.distributed.stages[task.stage].runs_here;
    };
    if (const auto own = std::ranges::find_if(tasks, runs_here); own != tasks.end()) tasks = {*own};
    const std::vector<TaskResult> results = run_tasks(tasks, {}, Until::FirstFailure);
    if (results.back().failure) raise(*results.back().failure);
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

std::optional<RunResult> Coordinator::run_steps() {
  ++attempts_;
  const DistributedPlan& distributed = planned_.distributed;
  // Tasks that go on into a later stage, and so wait for all that it needs.
  std::map<StageId, std::vector<Task>> waiting;
  for (StageId stage = 0; stage < distributed.stages.size(); ++stage) {
    std::vector<Task> tasks = std::move(waiting[stage]);
    if (tasks.empty()) {
      tasks = distributed.stages[stage].read ? inputs_.tasks(stage)
                                             : assign_tasks(planned_, stage, attempt_->deliveries);
    }
    const std::optional<StepId> shortcut = distributed.shortcut(stage);
    if (shortcut && tasks.size() == 1) {
      tasks.front().goes_on = true;
      waiting[distributed.transfer(*shortcut).to] = std::move(tasks);
    } else if (!tasks.empty() && !run_stage(stage, std::move(tasks))) {
      return std::nullopt;
    }
  }
  RunResult result = attempt_->report.totals;
  for (const FileCounts& file : inputs_.counts()) result.file_rows.push_back(file.rows);
  for (StepId id = 0; id < planned_.whole.steps.size(); ++id)
    result.rows_out.push_back(attempt_->report.measurements.steps[id].rows_out);
  return result;
}

/// Each slot gets an equal range of piece numbers. A stage of seams uses the ranges that the stage
/// before it has left free.
void Coordinator::number_pieces(StageId id, std::span<Task> tasks) {
  const auto& stage = planned_.distributed.stages[tasks.front().stage];
  const Slot slots = attempt_->slots[id] =
      stage.seams_of ? attempt_->slots[planned_.distributed.transfer(stage.inputs.front()).from]
                     : slot_of_task(tasks.size());
  const std::uint64_t numbers = (kPieceNumbers - 1) / slots;
  for (Task& task : tasks) {
    task.first_piece = 1 + (task.slot * numbers);
    task.end_piece = task.first_piece + numbers;
  }
}

bool Coordinator::run_stage(StageId id, std::vector<Task> tasks) {
  const Stopwatch stopwatch;
  const DistributedPlan& distributed = planned_.distributed;
  const auto& stage = distributed.stages[tasks.front().stage];
  number_pieces(id, tasks);
  // Enough for each receiver's range to be within a few percent of its share.
  constexpr std::size_t kSamplesPerWorker = 32;
  for (Task& task : tasks)
    task.samples = kSamplesPerWorker * (1 + (planned_.job.sizing.workers / tasks.size()));

  // Any task of a scattered stage may have the row that comes first.
  std::vector<TaskResult> results = run_tasks(
      tasks, briefing_for(tasks.front()), stage.scattered ? Until::AllEnd : Until::FirstFailure);
  if (!inputs_.record(tasks, results)) return false;

  std::optional<Failure> first;
  const std::span<const SortKey> order = failure_order(distributed, tasks.front());
  for (const TaskResult& result : results) {
    if (result.failure && (!first || result.failure->precedes(*first, order)))
      first = result.failure;
  }
  for (auto [task, result] : std::views::zip(tasks, results)) {
    // A count of only some of the stage's rows would mislead.
    const auto is_tally = [](const Warning& each) { return std::holds_alternative<Tally>(each); };
    if (first) std::erase_if(result.warnings.all, is_tally);
    accept(task, std::move(result));
  }
  attempt_->report.check_row_caps();
  if (first) raise(*std::move(first));
  if (stage.read && inputs_.has_new_inversion() && repair_order()) return false;
  for (const StepId input : stage.inputs) {
    // Rows that were not in the order that their sender vouched for would be passed over.
    const StepMeasurements& crossed = attempt_->report.measurements.steps[input];
    HEADRACE_CHECK(stage.runs_here || distributed.transfer(input).max_rows ||
                   crossed.rows_out == crossed.inputs.front().pieces.rows);
  }
  discard_crossings(stage.inputs);
  attempt_->report.add_seconds(id, stopwatch.seconds());
  return true;
}

Briefing Coordinator::briefing_for(const Task& task) {
  Briefing briefing{.files = inputs_.counts(), .earlier_letters = earlier_letters_};
  for (const PlannedStage* stage : stages_of(planned_.distributed, task)) {
    for (const std::vector<StepId>* exchanges : {&stage->inputs, &stage->broadcasts}) {
      for (const StepId id : *exchanges) {
        std::vector<ExchangeFile>& senders = briefing.senders[id];
        for (const auto& [slot, sent] : attempt_->deliveries[id]) senders.push_back(sent.file);
      }
    }
  }
  return briefing;
}

void Coordinator::accept(const Task& task, TaskResult result) {
  for (const auto& [level, line] : result.traces) options_.trace(level, line);
  attempt_->report.add(task, result);
  if (result.failure) return;
  attempt_->outputs.add(task.slot, result);
  if (result.letters.file.rows > 0) attempt_->letters.push_back(std::move(result.letters));
  for (auto& [id, sent] : result.sent) {
    if (sent.file.rows > 0) attempt_->deliveries[id][task.slot] = std::move(sent);
  }
}

/// All splits before that of a failed row have been read by now, so its true number is known.
void Coordinator::raise(Failure failure) const {
  std::optional<std::uint64_t>& row = failure.diagnostic->row;
  if (row && failure.file) row = inputs_.renumbering().of({*failure.file, *row}).row;
  failure.raise();
}

bool Coordinator::reject_failed_groups() {
  std::vector<Letters> with_groups;
  for (Letters& letters : attempt_->letters) {
    if (letters.rounds > 0) with_groups.push_back(std::exchange(letters, {}));
  }
  if (with_groups.empty()) return false;
  earlier_letters_.push_back(std::move(with_groups));
  return true;
}

/// The rounds are small and depend on each other, so the caller runs them.
void Coordinator::reject_cascade() {
  Task task = inputs_.task_with_all_splits();
  task.kind = Task::Kind::FollowCascade;
  TaskResult result = rounds_.run_here(task, {.earlier_letters = earlier_letters_});
  if (result.failure) raise(*std::move(result.failure));
  if (result.letters.rounds > 0) earlier_letters_.push_back({std::move(result.letters)});
}

std::uint64_t Coordinator::write_letters() {
  Task task{.kind = Task::Kind::WriteLetters};
  const Briefing briefing{.files = inputs_.counts(),
                          .earlier_letters = earlier_letters_,
                          .letters = attempt_->letters,
                          .renumbering = inputs_.renumbering()};
  const TaskResult result =
      briefing.letters.empty() && earlier_letters_.empty()
          ? rounds_.run_here(task, briefing)
          : std::move(rounds_.run({&task, 1}, briefing, Until::AllEnd).front());
  accept(task, result);
  if (result.failure) result.failure->raise();
  return result.dead_letters;
}

void Coordinator::show_warnings() {
  for (const Diagnostic& warning : inputs_.repairs()) options_.warn(warning);
  attempt_->report.warnings.show(planned_.whole, options_.warn);
}

void Coordinator::publish(RunResult& result) {
  if (attempts_ > 1) warn_of_restarts(planned_.whole, attempts_, options_);
  attempt_->outputs.publish(rounds_, options_, result);
  Measurements& measured = attempt_->report.measurements;
  measured.file_rows = result.file_rows;
  measured.dead_letters = result.dead_letters;
  measured.bytes_spilled = result.bytes_spilled =
      attempt_->report.totals.bytes_spilled + abandoned_spill_;
  measured.running_seconds = result.seconds = stopwatch_.seconds();
  measured.restarts = attempts_ - 1;
  measured.abandoned_seconds = abandoned_seconds_;
}

void Coordinator::discard_crossings(std::span<const StepId> exchanges) {
  for (const StepId id : exchanges) {
    for (const auto& [slot, sent] : std::exchange(attempt_->deliveries[id], {})) {
      discard_file(sent.file.path);
    }
  }
}

}  // namespace headrace::cluster

namespace headrace {

RunResult execute_on_cluster(const Plan& plan, const RunOptions& options,
                             const ClusterOptions& cluster, TaskRunner& runner) {
  if (!plan.missing_inputs.empty()) plan.missing_inputs.front().raise();
  if (std::optional<RunResult> idle = result_without_work(plan, options)) return *std::move(idle);
  return cluster::Coordinator(plan, options, cluster, runner, /*measures=*/false).run();
}

}  // namespace headrace
