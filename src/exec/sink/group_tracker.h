#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/diagnostic.h"
#include "column/column.h"
#include "exec/groups/open_group.h"
#include "format/writer.h"
#include "plan/settings.h"

namespace headrace {

/// Where a split's `group_key` changes in some rows of a buffer. Workers find this in parallel.
struct KeyChanges {
  /// `key` is that of the buffer's rows from `first` on.
  KeyChanges(const Column& key, std::size_t first);

  std::vector<std::size_t> rows;  ///< The first is listed whatever came before it.
  Batch keys;                     ///< The key of each of those rows.
};

/// Follows the groups of a split output from one buffer to the next, and measures them.
class GroupTracker {
 public:
  GroupTracker(const SplitSettings& split, std::string path);

  /// The rows of the next buffer that start a group. Raises as `oversize_group` says.
  std::vector<std::size_t> group_starts(const RowBuffer& rows, std::span<const KeyChanges> changes);
  /// For the groups that were too large.
  std::optional<Diagnostic> warning() const;

 private:
  struct Size {
    std::uint64_t rows = 0;
    std::uint64_t bytes = 0;
  };

  bool is_oversize(Size size) const;
  void report_oversize(const Value& key);
  std::string oversize_message() const;

  const SplitSettings& split_;
  std::string path_;
  OpenGroup<Size> open_;
  std::uint64_t oversize_groups_ = 0;
  Value first_oversize_;
};

}  // namespace headrace
