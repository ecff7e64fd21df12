// Rows of one correlation key, or of one file, can be made to fail together. A failure may come to
// light after the group's other rows have been totalled or written, so the run notes the group and
// starts again. In the next attempt the Gate after the Source takes the whole group out.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/memory.h"
#include "column/value.h"
#include "exec/failure/letters.h"

namespace headrace {

/// Stands for a group: a 128-bit hash, so that a rejected key of any length takes 16 bytes.
struct GroupId {
  std::uint64_t high = 0;
  std::uint64_t low = 0;
  auto operator<=>(const GroupId&) const = default;
};

/// Nothing if a part of the key is null or empty: such a row stands alone.
std::optional<GroupId> group_of_key(NodeId source, std::span<const Value> key);
GroupId group_of_file(std::uint32_t file);

/// What one attempt found.
struct FailedGroups {
  std::vector<GroupId> groups;
  /// The packed origins of the rows that failed, which have their letters already.
  std::vector<std::int64_t> causes;
  /// Those of the first rows of groups past `max_group_buffer`.
  std::vector<std::int64_t> oversize;
  /// The causes' letters. Those rows will not get as far again.
  LetterPile letters;
};

/// What all earlier attempts found. It changes only between attempts.
class Rejections {
 public:
  Rejections(SpillSpace& spill, bool force_spill);

  void add(FailedGroups found);

  bool empty() const { return all_.groups.empty(); }
  bool rejects(GroupId group) const;
  bool is_cause(std::int64_t origin) const;
  bool starts_oversize_group(std::int64_t origin) const;
  const LetterPile& letters() const { return all_.letters; }
  /// The attempts that have added to it.
  unsigned rounds() const { return rounds_; }

  /// Holds the letters of all attempts.
  BatchStore& store() { return store_; }

 private:
  MemoryAccount memory_;
  BatchStore store_;
  FailedGroups all_;  // Sorted.
  unsigned rounds_ = 0;
};

}  // namespace headrace
