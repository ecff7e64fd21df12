#include "cluster/coordinator/inputs.h"

#include <algorithm>
#include <ranges>

#include "format/file_format.h"
#include "plan/steps/read.h"

namespace headrace::cluster {
namespace {

auto files_of(const Read& read) {
  return std::views::iota(read.first_file, read.first_file + read.file_count);
}

std::int64_t packed(std::size_t file, std::uint64_t row) {
  return Origin{static_cast<std::uint32_t>(file), row}.packed();
}

/// A file that cannot be read stays whole. Its task reports that, in its turn.
std::vector<std::uint64_t> try_split_points(const InputFile& file, const ReadOptions& options,
                                            std::span<const std::uint64_t> near) {
  try {
    return near.empty() ? std::vector<std::uint64_t>()
                        : options.format->split_points(file, options, near);
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

Inputs::Inputs(const PlannedJob& planned)
    : planned_(planned),
      files_(planned.whole.files.size()),
      repaired_(files_.size()),
      findings_(planned.whole) {
  for (StageId stage = 0; stage < planned.distributed.stages.size(); ++stage) {
    if (planned.distributed.stages[stage].read) cut(stages_.emplace_back(stage));
  }
}

const Read& Inputs::read_of(StageId stage) const {
  return *planned_.whole.steps[*planned_.distributed.stages[stage].read].as<Read>();
}

/// With the files laid end to end, each task gets an equal run of bytes.
void Inputs::cut(StageId stage) {
  const Read& read = read_of(stage);
  // Where a Source is read twice, both stages use the same cuts.
  if (read.file_count > 0 && !files_[read.first_file].empty()) return;
  const auto size_of = [&](std::size_t file) {
    return std::ranges::binary_search(read.skipped_files, file)
               ? 0
               : planned_.whole.files[file].input.size;
  };
  std::uint64_t total = 0;
  for (const std::size_t file : files_of(read)) total += size_of(file);
  const bool is_narrow = !planned_.distributed.stages[stage].why_narrow.empty();
  const std::size_t tasks = is_narrow ? 1 : planned_.job.sizing.readers(total, read.file_count);
  const std::uint64_t share = std::max<std::uint64_t>((total + tasks - 1) / tasks, 1);

  std::uint64_t start = 0;
  for (const std::size_t file : files_of(read)) {
    const std::uint64_t size = size_of(file);
    // Cutting a small file evens out little.
    std::vector<std::uint64_t> near;
    for (std::uint64_t at = share - (start % share); at < size && size > share / 4; at += share)
      near.push_back(at);
    std::vector<std::uint64_t> ends =
        try_split_points(planned_.whole.files[file].input, read.options, near);
    ends.push_back(FileSplit::kToEnd);

    std::vector<Cut>& cuts = files_[file];
    for (std::uint64_t from = 0; const std::uint64_t to : ends) {
      const std::size_t task =
          std::min((start + ((from + std::min(to, size)) / 2)) / share, tasks - 1);
      if (cuts.empty() || cuts.back().task != task) cuts.push_back({{from}, task});
      from = cuts.back().split.to = to;
    }
    start += size;
  }
}

std::vector<Task> Inputs::tasks(StageId stage) const {
  std::vector<Task> tasks;
  std::optional<std::size_t> last;
  for (const std::size_t file : files_of(read_of(stage))) {
    std::uint64_t rows_before = 0;
    for (const Cut& cut : files_[file]) {
      if (std::exchange(last, cut.task) != cut.task)
        tasks.push_back({.stage = stage, .slot = slot_of_task(tasks.size())});
      tasks.back().splits.push_back(
          {file,
           {cut.split.from, cut.split.to, is_exact_ ? rows_before : cut.split.from},
           repaired_[file]});
      rows_before += cut.row_numbers.value_or(0);
    }
  }
  if (tasks.empty()) tasks.push_back({.stage = stage, .slot = slot_of_task(0)});
  return tasks;
}

Task Inputs::task_with_all_splits() const {
  Task all;
  for (const StageId stage : stages_) {
    for (const Task& task : tasks(stage)) all.splits.append_range(task.splits);
  }
  const auto place = [](const Split& split) { return std::pair(split.file, split.range.from); };
  std::ranges::sort(all.splits, {}, place);
  all.splits.erase(std::ranges::unique(all.splits, {}, place).begin(), all.splits.end());
  return all;
}

template <class Wanted>
std::vector<Task> Inputs::tasks_with(Task::Kind kind, const Wanted& wanted) const {
  std::vector<Task> chosen;
  for (const StageId stage : stages_) {
    for (Task& task : tasks(stage)) {
      task.kind = kind;
      const auto is_wanted = [&](const Split& split) {
        const std::vector<Cut>& cuts = files_[split.file];
        return wanted(read_of(stage),
                      *std::ranges::find(cuts, split.range.from,
                                         [](const Cut& cut) { return cut.split.from; }));
      };
      if (std::ranges::any_of(task.splits, is_wanted)) chosen.push_back(std::move(task));
    }
  }
  return chosen;
}

std::vector<Task> Inputs::tasks_to_count() const {
  return tasks_with(Task::Kind::CountRows, [](const Read& read, const Cut& cut) {
    return !read.options.format->knows_row_numbers && cut.split.to != FileSplit::kToEnd &&
           !cut.row_numbers;
  });
}

std::vector<Task> Inputs::tasks_to_verify() const {
  return tasks_with(Task::Kind::VerifyOrder, [](const Read& read, const Cut& cut) {
    return !read.declared_order.empty() && !cut.order;
  });
}

bool Inputs::record(std::span<const Task> tasks, std::span<const TaskResult> results) {
  std::vector<std::pair<std::size_t, std::size_t>> false_seams;
  for (const auto& [task, result] : std::views::zip(tasks, results)) {
    for (const auto& [split, found] : std::views::zip(task.splits, result.splits)) {
      std::vector<Cut>& cuts = files_[split.file];
      const auto cut = std::ranges::find(cuts, split.range.from,
                                         [](const Cut& each) { return each.split.from; });
      if (found.end) cut->row_numbers = found.end->rows;
      // Of two reads of one file, the one that skips less tells its rows.
      if (task.kind == Task::Kind::RunStage &&
          (!read_of(task.stage).has_twin || found.counts.rows > cut->counts.rows)) {
        cut->counts = found.counts;
      }
      const bool is_verified =
          task.kind == Task::Kind::VerifyOrder || found.order.whole || found.order.inversion;
      if (is_verified && !split.repaired) cut->order = found.order;
      const bool is_uncounted = task.kind == Task::Kind::CountRows && !found.end;
      if (cut + 1 != cuts.end() && (is_uncounted || (found.end && !found.end->ends_with_row))) {
        false_seams.emplace_back(split.file, cut - cuts.begin());
      }
    }
  }
  for (const auto& [file, index] : std::views::reverse(false_seams)) join_with_next(file, index);
  return false_seams.empty();
}

void Inputs::join_with_next(std::size_t file, std::size_t index) {
  std::vector<Cut>& cuts = files_[file];
  cuts[index] = {{cuts[index].split.from, cuts[index + 1].split.to}, cuts[index].task};
  cuts.erase(cuts.begin() + index + 1);
}

Renumbering Inputs::renumbering() const {
  Renumbering renumbering;
  for (const StageId stage : stages_) {
    if (is_exact_ || read_of(stage).options.format->knows_row_numbers) continue;
    for (const std::size_t file : files_of(read_of(stage))) {
      std::uint64_t rows_before = 0;
      for (const Cut& cut : files_[file]) {
        if (cut.split.from > 0)
          renumbering.starts[packed(file, cut.split.from)] = packed(file, rows_before);
        if (!cut.row_numbers) break;
        rows_before += *cut.row_numbers;
      }
    }
  }
  return renumbering;
}

std::vector<FileCounts> Inputs::counts() const {
  std::vector<FileCounts> all(files_.size());
  for (std::size_t file = 0; file < files_.size(); ++file) {
    for (const Cut& cut : files_[file]) {
      all[file].rows += cut.counts.rows;
      all[file].failed_rows += cut.counts.failed_rows;
    }
  }
  return all;
}

std::optional<Inversion> Inputs::inversion(const Read& read, std::size_t file) const {
  OrderSummary joined;
  for (const Cut& cut : files_[file]) {
    if (repaired_[file] || !cut.order) break;
    joined.append(*cut.order, read.declared_order);
  }
  return joined.inversion;
}

bool Inputs::has_new_inversion() const {
  return std::ranges::any_of(stages_, [&](StageId stage) {
    const Read& read = read_of(stage);
    return std::ranges::any_of(files_of(read),
                               [&](std::size_t file) { return inversion(read, file).has_value(); });
  });
}

bool Inputs::plan_repairs() {
  const Renumbering exact = renumbering();
  for (const StageId stage : stages_) {
    const Read& read = read_of(stage);
    for (const std::size_t file : files_of(read)) {
      std::optional<Inversion> found = inversion(read, file);
      if (!found) continue;
      for (KeyedRow* row : {&found->before, &found->after}) {
        row->number = exact.of({static_cast<std::uint32_t>(file), row->number}).row;
      }
      findings_.file(file).order.add(0, {.first = found->before, .inversion = found},
                                     read.declared_order);
      repaired_[file] = true;
      files_[file] = {{.task = files_[file].front().task, .order = OrderSummary{}}};
    }
  }
  return findings_.plan_repairs();
}

}  // namespace headrace::cluster
