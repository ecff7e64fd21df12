#include "cluster/coordinator/outputs.h"

#include <algorithm>
#include <ranges>

#include "base/address.h"
#include "base/paths.h"
#include "cluster/parts.h"
#include "cluster/plan/distributed_plan.h"
#include "exec/sink/output_columns.h"
#include "exec/sink/tables.h"
#include "format/file_format.h"
#include "plan/steps/write.h"
#include "storage/stores.h"

namespace headrace::cluster {
namespace {

std::vector<OutputPart> in_sequence(const std::map<Slot, OutputPart>& parts) {
  return std::ranges::to<std::vector>(std::views::values(parts));
}

std::string header_without_rows(const Plan& plan, const OutputPart& part) {
  const Write& write = *plan.steps[*part.sink].as<Write>();
  const auto destination =
      std::ranges::find(write.destinations, part.file.target.path, &Write::Destination::path);
  const std::unique_ptr<Writer> writer = write.request.options.format->make_writer(write.request);
  widen_as_rows_would(*writer, plan, write, destination - write.destinations.begin(), nullptr);
  return writer->new_file(/*with_header=*/true)->head();
}

}  // namespace

void check_outputs(const Plan& plan, const RunOptions& options) {
  check_tables(plan, options);
  Publisher publisher(options);
  for (const StepId id : plan.schedule) {
    const Write* const write = plan.steps[id].as<Write>();
    if (write == nullptr || write->database || write->table || write->file ||
        !write->partition_keys.empty())
      continue;
    const std::string& path = write->destinations.front().path;
    publisher.stage(
        {.path = write->split ? PartNames::of(path, write->split->naming).path_of(1) : path,
         .if_exists = write->if_exists,
         .root = write->root});
  }
}

void Outputs::add(Slot slot, const TaskResult& result) {
  const std::vector<StepId>& schedule = planned_.whole.schedule;
  for (const OutputPart& part : result.parts) {
    const std::size_t sink = std::ranges::find(schedule, part.sink) - schedule.begin();
    std::map<Slot, OutputPart>& parts = files_[{sink, part.file.target.path}];
    HEADRACE_CHECK(parts.empty() || joins_from_parts(planned_.whole.steps[*part.sink]));
    parts[slot] = part;
  }
  duties_.retired.append_range(result.duties.retired);
  duties_.series.append_range(result.duties.series);
}

void Outputs::discard() const {
  for (const auto& [key, parts] : files_) {
    for (const auto& [slot, part] : parts) discard_file(part.file.path);
  }
}

void Outputs::drop_empty_parts() {
  for (auto& [key, parts] : files_) {
    const auto first = *parts.begin();
    std::erase_if(parts, [](const auto& each) { return each.second.file.rows == 0; });
    if (parts.empty()) parts.insert(first);
  }
}

void Outputs::widen_parts(Rounds& rounds) {
  std::vector<Task> tasks;
  std::vector<OutputPart*> narrow;
  for (auto& [key, parts] : files_) {
    const auto heads = std::ranges::to<std::vector>(parts | std::views::values |
                                                    std::views::transform(&OutputPart::header));
    const OutputPart& first = parts.begin()->second;
    const std::string header = first.file.rows == 0 && !first.header.empty()
                                   ? header_without_rows(planned_.whole, first)
                                   : joiner_of(planned_.whole, first)->common_head(heads);
    for (auto& [slot, part] : parts) {
      if (part.header == header) continue;
      tasks.push_back({.kind = Task::Kind::WidenPart, .part = part, .header = header});
      narrow.push_back(&part);
    }
  }
  for (std::size_t i = 0; TaskResult& result : rounds.run_or_raise(tasks)) {
    discard_file(narrow[i]->file.path);
    *narrow[i++] = std::move(result.parts.front());
  }
}

/// Divides the copying evenly among tasks. They meet only at round offsets of a file, so that no
/// two machines write into one page.
std::vector<Task> Outputs::assign_splices(std::span<const Splice> splices) const {
  const Sizing& sizing = planned_.job.sizing;
  const std::uint64_t alignment =
      sizing.piece_bytes == 0 ? std::uint64_t{1} << 20 : sizing.piece_bytes;
  std::uint64_t bytes = 0;
  for (const Splice& splice : splices) bytes += splice.bytes;
  const std::uint64_t share = (bytes / sizing.receivers(bytes)) + 1;

  std::vector<Task> tasks;
  std::uint64_t room = 0;
  for (Splice rest : splices) {
    while (rest.bytes > 0) {
      const bool starts_file = tasks.empty() || tasks.back().splices.back().output != rest.output;
      if (room == 0 && (starts_file || rest.offset % alignment == 0)) {
        tasks.push_back({.kind = Task::Kind::JoinParts});
        room = share;
      }
      const std::uint64_t end = (rest.offset + room + alignment - 1) / alignment * alignment;
      const std::uint64_t taken = std::min(rest.bytes, end - rest.offset);
      tasks.back().splices.emplace_back(rest).bytes = taken;
      room -= std::min(room, taken);
      rest.offset += taken;
      rest.from += taken;
      rest.bytes -= taken;
    }
  }
  return tasks;
}

/// Does what the caller must to make one output of its parts, and returns what is left for tasks.
std::vector<Splice> Outputs::begin_joining(std::vector<OutputPart> parts, StagedFile& staged,
                                           std::size_t number, const Rounds& rounds,
                                           const RunOptions& options) const {
  const Checkpoint checkpoint = [&] { rounds.check_interrupted(); };
  checkpoint();
  // Without a shared disk, workers can reach no staged file.
  const std::string path = is_address(planned_.job.folder) ? "" : staged.shared_path();
  const std::unique_ptr<PartJoiner> joiner = joiner_of(planned_.whole, parts.front());
  if (parts.front().needs_footer) {
    const std::string name = formatted("footer-{}", number);
    parts.push_back(footer_of(parts, *joiner, path_in(planned_.job.folder, name), checkpoint));
  }
  std::vector<Splice> splices = splices_of(parts, *joiner, path);
  if (path.empty()) {
    // Nor can they ever reach the caller's streams.
    for (const Splice& splice : std::exchange(splices, {})) {
      if (!options.discard_outputs) write_splice(splice, staged.file(), checkpoint);
    }
  } else if (staged.try_adopt(parts.front().file.path)) {
    if (parts.front().needs_footer) staged.file().truncate(parts.front().bytes);
    splices.erase(splices.begin());
  }
  staged.set_aside();
  return splices;
}

void Outputs::publish(Rounds& rounds, const RunOptions& options, RunResult& result) {
  Publisher publisher(options);
  for (const PartSeries& series : duties_.series) publisher.retire_parts(series);
  for (const std::string& path : duties_.retired) publisher.retire(path);
  drop_empty_parts();
  widen_parts(rounds);

  std::vector<std::pair<std::unique_ptr<StagedFile>, std::uint64_t>> staged_files;
  std::vector<std::vector<OutputPart>> parts_of;
  for (const auto& [key, by_slot] : files_) {
    rounds.check_interrupted();
    const std::vector<OutputPart>& parts = parts_of.emplace_back(in_sequence(by_slot));
    auto& [staged, rows] = staged_files.emplace_back(publisher.stage(parts.front().file.target), 0);
    for (const OutputPart& part : parts) rows += part.file.rows;
    staged->set_aside();
  }
  std::vector<std::vector<Splice>> left(staged_files.size());
  ask_at_once(planned_.job.folder, left.size(), [&](std::size_t i) {
    left[i] = begin_joining(std::move(parts_of[i]), *staged_files[i].first, i, rounds, options);
  });
  const auto splices = std::ranges::to<std::vector>(std::views::join(left));
  std::vector<Task> tasks = assign_splices(splices);
  rounds.run_or_raise(tasks);

  for (auto& [staged, rows] : staged_files) {
    rounds.check_interrupted();
    publisher.close(std::move(staged), rows);
  }
  rounds.check_interrupted();
  publisher.publish(result, &planned_.whole);
}

}  // namespace headrace::cluster
