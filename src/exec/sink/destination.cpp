#include "exec/sink/destination.h"

#include <algorithm>
#include <ranges>

#include "column/print.h"
#include "exec/run.h"
#include "exec/source/findings.h"
#include "plan/plan.h"
#include "storage/output_transaction.h"

namespace headrace {
namespace {

/// The only column of `KeyChanges::keys`.
constexpr ColumnId kSplitKey{};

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

KeyChanges::KeyChanges(const Column& key, std::size_t first) {
  std::vector<Row> starts = group_bounds({&key, 1}, key.size());
  starts.pop_back();
  for (const Row row : starts) rows.push_back(first + row);
  keys = Batch(starts.size());
  keys.set(kSplitKey, take(key, starts));
  keys.compact();
}

GroupTracker::GroupTracker(const SplitSettings& split, std::string path)
    : split_(split), path_(std::move(path)), open_({&kSplitKey, 1}) {}

std::vector<std::size_t> GroupTracker::group_starts(const RowBuffer& rows,
                                                    std::span<const KeyChanges> changes) {
  std::vector<std::size_t> starts;
  for (std::size_t run = 0; run < changes.size(); ++run) {
    const auto& [firsts, keys] = changes[run];
    const std::size_t run_end = run + 1 < changes.size() ? changes[run + 1].rows[0] : rows.size();
    std::vector<std::size_t> oversize;
    const auto grow = [&](Size& size, std::size_t group) {
      const std::size_t end = group + 1 < firsts.size() ? firsts[group + 1] : run_end;
      const bool was_oversize = is_oversize(size);
      size = {size.rows + end - firsts[group], size.bytes + rows.bytes(firsts[group], end)};
      if (!was_oversize && is_oversize(size)) oversize.push_back(group);
    };
    OpenGroup<Size>::Group closed;
    const RowRange whole = open_.carry({&keys, 1}, keys.size(), closed, grow);
    for (std::size_t i = 0; i < whole.count; ++i) {
      Size size;
      grow(size, whole.first + i);
    }
    std::ranges::sort(oversize);
    for (const std::size_t group : oversize) report_oversize(keys[kSplitKey].value(group));
    starts.append_range(std::span(firsts).subspan(whole.first));
  }
  return starts;
}

bool GroupTracker::is_oversize(Size size) const {
  return size.rows > split_.max_records.value_or(size.rows) ||
         size.bytes > split_.max_bytes.value_or(size.bytes);
}

void GroupTracker::report_oversize(const Value& key) {
  if (oversize_groups_++ == 0) first_oversize_ = key;
  if (split_.oversize_group != SplitSettings::Oversize::Error) return;
  Diagnostic::error("E423", oversize_message())
      .at(split_.group_key->span)
      .help("raise the limit, or set `oversize_group: warn`")
      .raise();
}

std::string GroupTracker::oversize_message() const {
  const std::string key = first_oversize_.is_null() ? "null" : printable(to_text(first_oversize_));
  return formatted("the group with {} `{}` is larger than a part of {} may be",
                   printable(split_.group_key->text), key, printable(path_));
}

std::optional<Diagnostic> GroupTracker::warning() const {
  if (oversize_groups_ == 0 || split_.oversize_group != SplitSettings::Oversize::Warn) return {};
  return Diagnostic::warning("W423", oversize_message())
      .at(split_.group_key->span)
      .note(formatted("{} kept whole in spite of the limit", counted(oversize_groups_, "group")))
      .help("raise the limit, or set `oversize_group: allow`");
}

Destination::Destination(Run& run, const Write& write, std::string path,
                         std::shared_ptr<Writer> writer, EndingFiles& ending)
    : run_(run),
      write_(write),
      path_(std::move(path)),
      writer_(std::move(writer)),
      ending_(ending) {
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
                      .sink = &write_,
                      .is_table = write_.stages_rows(),
                      .is_data_file = write_.writes_data_files,
                      .section = write_.section};
  const bool with_header = files_.empty() || write_.split->repeat_header;
  files_.emplace_back(run_.publisher(), std::move(target), *writer_, with_header);
  has_current_ = true;
  return files_.back();
}

Extent Destination::append(RowBuffer& rows, std::span<const KeyChanges> changes) {
  if (rows.size() == 0) return {};
  writer_->settle(rows);
  if (!write_.split) return current().place(rows, 0, rows.size());
  return append_to_parts(rows, changes);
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

Extent Destination::append_to_parts(RowBuffer& rows, std::span<const KeyChanges> changes) {
  const std::vector<std::size_t> starts =
      groups_ ? groups_->group_starts(rows, changes) : std::vector<std::size_t>();
  Extent rest;
  for (std::size_t first = 0; first < rows.size();) {
    run_.check_interrupted();
    OutputFile& part = current();
    part.begin();
    std::size_t end = end_of_room(part, rows, first);
    if (groups_) {
      const auto start = std::ranges::lower_bound(starts, end);
      end = start == starts.end() ? rows.size() : *start;
    }
    if (end > first) rest = part.place(rows, first, end).write_bytes();
    if (end < rows.size()) {
      ending_.end(part);
      has_current_ = false;
    }
    first = end;
  }
  return rest;
}

void Destination::set_aside() {
  if (has_current_) files_.back().set_aside();
}

std::deque<OutputFile>& Destination::end() {
  ending_.end(current());
  // A partition is replaced as a whole, and a data file never.
  if (part_names_ && write_.if_exists != IfExists::UniqueSuffix && write_.partition_keys.empty() &&
      !write_.writes_data_files) {
    run_.publisher().retire_parts({*part_names_, files_.size(), write_.if_exists});
  }
  if (auto warning = groups_ ? groups_->warning() : std::nullopt) run_.warn(*std::move(warning));
  return files_;
}

}  // namespace headrace
