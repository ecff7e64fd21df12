#include "exec/sink/group_tracker.h"

#include "column/print.h"
#include "exec/hash/key_table.h"

namespace headrace {

KeyChanges::KeyChanges(const Column& key, std::size_t first) {
  std::vector<std::uint8_t> changed(key.size());
  mark_key_changes({&key, 1}, changed);
  std::vector<Row> starts;
  for (Row row = 0; row < key.size(); ++row) {
    if (changed[row] == 0) continue;
    starts.push_back(row);
    rows.push_back(first + row);
  }
  const Column borrowed = take(key, starts);
  keys = concat({&borrowed, 1});
}

std::vector<std::size_t> GroupTracker::group_starts(const RowBuffer& rows,
                                                    std::span<const KeyChanges> changes) {
  std::vector<std::size_t> starts;
  for (std::size_t run = 0; run < changes.size(); ++run) {
    const auto& [firsts, keys] = changes[run];
    const std::size_t run_end = run + 1 < changes.size() ? changes[run + 1].rows[0] : rows.size();
    const bool continues = last_key_ && std::is_eq(compare(*last_key_, keys.value(0)));
    for (std::size_t i = 0; i < firsts.size(); ++i) {
      if (i > 0 || !continues) {
        starts.push_back(firsts[i]);
        group_rows_ = group_bytes_ = 0;
      }
      const bool was_oversize = is_oversize();
      const std::size_t end = i + 1 < firsts.size() ? firsts[i + 1] : run_end;
      group_rows_ += end - firsts[i];
      group_bytes_ += rows.bytes(firsts[i], end);
      if (!was_oversize && is_oversize()) report_oversize(keys.value(i));
    }
    last_key_ = keys.value(firsts.size() - 1);
  }
  return starts;
}

bool GroupTracker::is_oversize() const {
  return group_rows_ > split_.max_records.value_or(group_rows_) ||
         group_bytes_ > split_.max_bytes.value_or(group_bytes_);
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
