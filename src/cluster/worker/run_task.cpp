#include "cluster/worker/run_task.h"

#include <algorithm>

#include "base/strings.h"
#include "base/uuid.h"
#include "cluster/exchange/exchange_operators.h"
#include "cluster/exchange/task_letters.h"
#include "cluster/parts.h"
#include "exec/arrow_memory.h"
#include "exec/dataflow.h"
#include "exec/failure/rejections.h"
#include "exec/profiler.h"
#include "exec/source/findings.h"
#include "exec/source/scan.h"
#include "exec/task_share.h"
#include "exec/thread_pool.h"
#include "exec/window_memory.h"
#include "format/file_format.h"
#include "plan/steps/aggregate.h"
#include "plan/steps/compute.h"
#include "plan/steps/read.h"
#include "plan/steps/sort.h"
#include "plan/steps/write.h"
#include "storage/file_system.h"

namespace headrace::cluster {
namespace {

using Route = Exchange::Route;

template <class Kind>
Kind& own_copy(Step& step) {
  step.operation = std::make_shared<Kind>(*step.as<Kind>());
  return *step.as<Kind>();
}

/// An Exchange without an input receives.
void schedule_receiver(Plan& plan, StepId id, const Task& task) {
  plan.steps[id].inputs.clear();
  plan.schedule.push_back(id);
  const std::optional<ColumnId> sequence = plan.steps[id].as<Exchange>()->sequence;
  if (!sequence || task.slices.at(id).end - task.slices.at(id).first == 1) return;

  const StepId sort = plan.steps.size();
  for (Step& step : plan.steps) std::ranges::replace(step.inputs, id, sort);
  const ColumnSet columns = plan.steps[id].wanted;
  plan.steps.push_back({.node = plan.steps[id].node,
                        .inputs = {id},
                        .operation = std::make_shared<Sort>(std::vector<SortKey>{{*sequence}}),
                        .wanted = columns,
                        .needs = {columns}});
  plan.schedule.push_back(sort);
}

/// The distributed plan, with only the task's steps in its schedule.
Plan plan_of(const DistributedPlan& distributed, const Task& task) {
  Plan plan = distributed.plan;
  plan.schedule.clear();
  if (task.kind == Task::Kind::VerifyOrder) plan.schedule = {*distributed.stages[task.stage].read};
  if (task.kind != Task::Kind::RunStage) return plan;

  const std::vector<const ClusterStage*> stages = stages_of(distributed, task);
  const ClusterStage& first = *stages.front();
  for (const ClusterStage* stage : stages) {
    for (const StepId id : stage->broadcasts) schedule_receiver(plan, id, task);
  }
  if (first.read) plan.schedule.push_back(*first.read);
  for (const StepId id : first.inputs) schedule_receiver(plan, id, task);

  if (first.seams_of) {
    Step& step = plan.steps[*first.seams_of];
    step.inputs = first.inputs;
    step.needs = {plan.steps[first.inputs.front()].wanted};
    Aggregate& aggregate = own_copy<Aggregate>(step);
    aggregate.takes = Aggregate::Takes::States;
    aggregate.gives = Aggregate::Gives::Results;
  }
  if (task.goes_on) {
    const StepId shortcut = *distributed.shortcut(task.stage);
    for (const StepId id : {shortcut, *distributed.transfer(shortcut).needless_with}) {
      plan.steps[id].operation = std::make_shared<Compute>(cxl::Statements{});
    }
  }
  for (const ClusterStage* stage : stages) {
    for (const StepId id : stage->steps) {
      Step& step = plan.steps[id];
      if (const auto* transfer = step.as<Exchange>();
          transfer != nullptr && transfer->route == Route::Seams)
        continue;
      plan.schedule.push_back(id);
      // One task is enough to make the files that get no rows.
      if (step.as<Write>() == nullptr || !step.as<Write>()->file ||
          (task.index == 0 && !first.seams_of))
        continue;
      for (Write::Destination& destination : own_copy<Write>(step).destinations)
        destination.always = false;
    }
  }
  return plan;
}

class TaskRun {
 public:
  TaskRun(const PlannedJob& planned, const Task& task, const Briefing& briefing, TaskResult& result)
      : planned_(planned),
        task_(task),
        briefing_(briefing),
        result_(result),
        prefix_(path_in(planned.job.folder, UuidSeries().first() + "-")),
        plan_(plan_of(planned.distributed, task)),
        share_{.whole = planned.whole,
               .first_piece = task.first_piece,
               .parts = {prefix_ + "part-", /*may_be_moved=*/task.index == 0}},
        sources_(plan_) {
    for (std::size_t file = 0; file < briefing.files.size(); ++file) {
      sources_.file(file).rows = briefing.files[file].rows;
      sources_.file(file).failed_rows = briefing.files[file].failed_rows;
    }
    for (const Piece& piece : task.pieces) {
      share_.inputs[piece.file] = {piece.split};
      sources_.file(piece.file).repaired = piece.repaired;
    }
    for (const StepId id : plan_.schedule) {
      if (plan_.steps[id].as<Write>() != nullptr && joins_from_parts(planned.whole, id))
        share_.joined_writes.push_back(id);
    }
    share_.make_operator = [this](Run& run, const Step& step) { return make_transfer(run, step); };
  }

  void perform(const std::atomic<bool>* interrupted, Progress& progress) {
    Profiler profiler;
    RunOptions options = planned_.run_options();
    options.interrupted = interrupted;
    options.progress = &progress;
    if (planned_.job.measures) options.profiler = &profiler;
    if (planned_.job.traces) options.trace = [this](auto level, auto line) { trace(level, line); };
    const std::uint64_t for_windows = leave_room_for_windows(plan_, options, &share_);
    leave_room_for_arrow(plan_, options, for_windows);

    ThreadPool pool(options.threads);
    SpillSpace spill(options.spill_dir);
    Rejections rejections(spill, options);
    Run run({plan_, options, pool, spill, sources_, rejections, &share_});
    if (options.profiler != nullptr) profiler.begin_attempt(run);
    try {
      perform(run);
    } catch (const Error& error) {
      result_.failure = TaskFailure::of(error);
    }

    for (const Piece& piece : task_.pieces) {
      result_.pieces.push_back({{sources_.rows(piece.file), sources_.failed_rows(piece.file)},
                                share_.inputs.at(piece.file).end,
                                sources_.file(piece.file).order.summary()});
    }
    result_.warnings.append_range(run.take_warnings());
    result_.rows_read = progress.rows_read;
    result_.bytes_read = progress.bytes_read;
    result_.bytes_spilled = spill.bytes_written();
    if (options.profiler != nullptr) add_times(profiler.measurements());
  }

 private:
  void perform(Run& run) {
    const Checkpoint checkpoint = [&run] { run.check_interrupted(); };
    switch (task_.kind) {
      case Task::Kind::RunStage: return run_stage(run);
      case Task::Kind::CountRows: return count_rows(run);
      case Task::Kind::VerifyOrder: return verify_order(run, read_step());
      case Task::Kind::WriteLetters:
        result_.dead_letters = write_letters(run, briefing_);
        return hand_over(run);
      case Task::Kind::WidenPart: {
        const auto joiner = joiner_of(planned_.whole, *task_.part);
        result_.parts = {widen(*task_.part, task_.header, *joiner, prefix_ + "wide", checkpoint)};
        return;
      }
      case Task::Kind::JoinParts: return join_parts(checkpoint);
    }
  }

  const Step& read_step() const {
    return plan_.steps[*planned_.distributed.stages[task_.stage].read];
  }

  void run_stage(Run& run) {
    load_failed_groups(run, briefing_);
    const std::vector<std::uint64_t> rows_out = run_steps(run);
    if (run.next_piece() > task_.end_piece) {
      Diagnostic::error("E446",
                        "a task has more pieces than the rows of a stage can be numbered in")
          .help("raise `--batch-size`")
          .raise();
    }
    for (const StepId id : plan_.schedule) {
      if (id < planned_.distributed.plan.steps.size()) result_.steps[id].rows_out = rows_out[id];
    }
    send_seams();
    result_.letters = send_letters(run, prefix_ + "letters");
    result_.tallies = std::move(share_.tallies);
    hand_over(run);
  }

  std::unique_ptr<Operator> make_transfer(Run& run, const Step& step) {
    const StepId id = run.id_of(step);
    const Exchange& transfer = planned_.distributed.transfer(id);
    if (!step.inputs.empty()) {
      return make_sender(run, transfer, prefix_ + std::to_string(id), task_.samples,
                         result_.sent[id]);
    }
    Slice slice = transfer.route == Route::Broadcast ? Slice{} : Slice{.end = 0};
    if (task_.slices.contains(id)) slice = task_.slices.at(id);
    return make_receiver(run, transfer, std::move(slice), briefing_.senders.at(id),
                         briefing_.renumbering);
  }

  void send_seams() {
    for (const ClusterStage& stage : planned_.distributed.stages) {
      if (!stage.seams_of || !share_.seams.contains(*stage.seams_of)) continue;
      const StepId id = stage.inputs.front();
      ExchangeFileWriter file(prefix_ + std::to_string(id));
      Partition groups;
      for (const Batch& group : share_.seams.at(*stage.seams_of)) {
        if (!group.empty()) groups.blocks.push_back(file.write(group));
      }
      result_.sent[id] = {.file = file.close({&groups, 1}), .first_group = 1};
    }
  }

  void hand_over(const Run& run) {
    result_.duties = run.publisher().hand_over();
    for (HandOver::Part& written : std::exchange(result_.duties.parts, {})) {
      const std::unique_ptr<ReadFile> file = open_file(written.path);
      OutputPart& part = result_.parts.emplace_back(std::nullopt, std::move(written), file->size());
      const Write* const write = part.file.target.sink;
      if (write == nullptr) continue;
      part.sink = *std::ranges::find(plan_.schedule, write,
                                     [&](StepId id) { return plan_.steps[id].as<Write>(); });
      part.header = joiner_of(planned_.whole, part)->read_head(*file);
    }
  }

  /// A piece that cannot be read is left without an end. Its fault is reported in its turn.
  void count_rows(const Run& run) {
    const ReadOptions& options = read_step().as<Read>()->options;
    const ReadRequest request{.options = options,
                              .built = std::vector<bool>(options.columns.size()),
                              .batch_rows = run.batch_rows(),
                              .warn = [](const Diagnostic& /*warning*/) {}};
    for (auto& [file, input] : share_.inputs) {
      if (input.split.to == FileSplit::kToEnd) continue;
      try {
        const auto reader = open_reader(plan_.files[file].input, request,
                                        {input.split, [&input](SplitEnd end) { input.end = end; }});
        while (const std::unique_ptr<FilePiece> piece = reader->next_piece()) {
          run.check_interrupted();
          piece->load([](RowBlock& /*rows*/) {});
        }
      } catch (const Error& error) {
        if (error.diagnostic().exit_code == ExitCode::Interrupted) throw;
      }
    }
  }

  void join_parts(const Checkpoint& checkpoint) const {
    std::unique_ptr<WriteFile> output;
    for (const Splice& splice : task_.splices) {
      if (!output || splice.output != output->name()) {
        if (output) output->sync();
        output = create_file(splice.output, WriteMode::Existing);
        // Once this run has ended, a later one may stage another file under that name.
        open_file(task_.round);
      }
      write_splice(splice, *output, checkpoint);
    }
    output->sync();
  }

  void trace(std::string_view level, std::string_view line) {
    constexpr std::size_t kMaxLines = 10'000;
    if (result_.traces.size() == kMaxLines) return;
    result_.traces.emplace_back(level, line);
    if (result_.traces.size() < kMaxLines) return;
    result_.warnings.push_back(Diagnostic::warning(
        "W391",
        formatted("on a cluster, `trace` shows only {} of each task", counted(kMaxLines, "line"))));
  }

  void add_times(const Measurements& measured) {
    result_.peak_memory = measured.peak_memory;
    for (auto& [id, step] : result_.steps) {
      step.busy_seconds = measured.steps[id].busy_seconds;
      step.add_dropped(measured.steps[id]);
      if (plan_.steps[id].as<Exchange>() == nullptr)
        step.bytes_spilled = measured.steps[id].bytes_spilled;
    }
  }

  const PlannedJob& planned_;
  const Task& task_;
  const Briefing& briefing_;
  TaskResult& result_;
  std::string prefix_;
  Plan plan_;
  TaskShare share_;
  SourceFindings sources_;
};

}  // namespace

TaskResult run_task(const PlannedJob& planned, const Task& task, const Briefing& briefing,
                    const std::atomic<bool>* interrupted, Progress& progress) {
  TaskResult result;
  try {
    TaskRun(planned, task, briefing, result).perform(interrupted, progress);
  } catch (const Error& error) {
    result.failure = TaskFailure::of(error);
  }
  return result;
}

std::vector<const ClusterStage*> stages_of(const DistributedPlan& distributed, const Task& task) {
  std::vector<const ClusterStage*> stages = {&distributed.stages[task.stage]};
  if (task.goes_on) {
    stages.push_back(
        &distributed.stages[distributed.transfer(*distributed.shortcut(task.stage)).to]);
  }
  return stages;
}

std::vector<StepId> impure_steps(const DistributedPlan& distributed, const Task& task) {
  std::vector<StepId> steps;
  if (task.kind != Task::Kind::RunStage) return steps;
  for (const ClusterStage* stage : stages_of(distributed, task)) {
    std::ranges::copy_if(stage->steps, std::back_inserter(steps),
                         [&](StepId id) { return is_impure(distributed.plan.steps[id]); });
  }
  return steps;
}

}  // namespace headrace::cluster
