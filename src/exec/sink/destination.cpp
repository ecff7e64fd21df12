#include "exec/sink/destination.h"

#include <algorithm>
#include <ranges>

#include "exec/run.h"
#include "exec/source/findings.h"
#include "plan/plan.h"
#include "plan/steps/write.h"
#include "storage/stream_output.h"

namespace headrace {
namespace {

bool writes_standard_output(const Write& write) {
  return write.destinations.size() == 1 && write.destinations.front().path == kStandardOutput;
}

/// Standard output gets a Sink's bytes at once if none of them can be taken back or changed later.
StreamTiming stream_timing(const Plan& plan, const Write& write) {
  if (!writes_standard_output(write) || has_provisional_rows(plan)) return StreamTiming::OnSuccess;
  bool alone = !plan.settings.errors.continues;
  for (const StepId id : plan.schedule) {
    const Write* const each = plan.steps[id].as<Write>();
    if (each == &write) {
      if (may_widen(plan.steps[id])) return StreamTiming::OnSuccess;
    } else if (each != nullptr) {
      if (writes_standard_output(*each)) return StreamTiming::OnSuccess;
      alone = false;
    }
  }
  return alone ? StreamTiming::AtOnceAndAlone : StreamTiming::AtOnce;
}

}  // namespace

Destination::Destination(Run& run, const Write& write, std::string path,
                         std::shared_ptr<Writer> writer)
    : run_(run), write_(write), path_(std::move(path)), writer_(std::move(writer)) {
  if (write.split) part_names_ = PartNames::of(path_, write.split->naming);
  if (write.group_key) groups_.emplace(*write.split, path_);
}

OutputFile& Destination::current() {
  if (has_current_) return files_.back();
  OutputTarget target{.path = part_names_ ? part_names_->path_of(files_.size() + 1) : path_,
                      .if_exists = write_.if_exists,
                      .unique_suffix_width = write_.unique_suffix_width,
                      .root = write_.root,
                      .is_part = part_names_.has_value(),
                      .timing = run_.options().holds_streams ? StreamTiming::OnSuccess
                                                             : stream_timing(run_.plan(), write_),
                      .sink = &write_};
  const bool with_header = files_.empty() || write_.split->repeat_header;
  files_.emplace_back(run_.publisher(), std::move(target), *writer_, with_header);
  has_current_ = true;
  return files_.back();
}

Extent Destination::append(RowBuffer& rows, std::span<const KeyChanges> changes) {
  if (rows.size() == 0) return {};
  writer_->settle(rows);
  if (!write_.split) return current().place(rows, 0, rows.size());
  append_to_parts(rows, changes);
  return {};
}

/// The first row from `first` on before which the part is full, or else the end of the buffer.
std::size_t Destination::end_of_room(const OutputFile& part, const RowBuffer& rows,
                                     std::size_t first) const {
  const SplitSettings& split = *write_.split;
  const auto is_full_before = [&](std::size_t row) {
    const std::uint64_t count = part.rows() + row - first;
    if (count == 0) return false;
    return (split.max_records && count >= *split.max_records) ||
           (split.max_bytes && part.bytes_with(rows, first, row) >= *split.max_bytes);
  };
  const auto candidates = std::views::iota(first, rows.size());
  return first + (std::ranges::partition_point(candidates, std::not_fn(is_full_before)) -
                  candidates.begin());
}

void Destination::append_to_parts(RowBuffer& rows, std::span<const KeyChanges> changes) {
  const std::vector<std::size_t> starts =
      groups_ ? groups_->group_starts(rows, changes) : std::vector<std::size_t>();
  for (std::size_t first = 0; first < rows.size();) {
    run_.check_interrupted();
    OutputFile& part = current();
    part.begin();
    std::size_t end = end_of_room(part, rows, first);
    if (groups_) {
      const auto start = std::ranges::lower_bound(starts, end);
      end = start == starts.end() ? rows.size() : *start;
    }
    if (end > first) part.place(rows, first, end).write();
    if (end < rows.size()) {
      part.end();
      has_current_ = false;
    }
    first = end;
  }
}

void Destination::set_aside() {
  if (has_current_) files_.back().set_aside();
}

std::deque<OutputFile>& Destination::end() {
  current().end();
  // A partition is replaced as a whole.
  if (part_names_ && write_.if_exists != IfExists::UniqueSuffix && write_.partition_keys.empty()) {
    run_.publisher().retire_parts({*part_names_, files_.size(), write_.if_exists});
  }
  if (auto warning = groups_ ? groups_->warning() : std::nullopt) run_.warn(*std::move(warning));
  return files_;
}

}  // namespace headrace
