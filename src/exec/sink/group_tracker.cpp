#include "exec/sink/group_tracker.h"

#include <algorithm>
#include "column/print.h"

namespace headrace {
namespace {

/// The only column of `KeyChanges::keys`.
constexpr ColumnId kSplitKey{};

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

}  // namespace headrace
