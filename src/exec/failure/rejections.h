// Rows of one correlation key, or of one file, can be made to fail together. A failure may come to
// light after the group's other rows have been totalled or written, so the run notes the group and
// starts again. In the next attempt the Gate after the Source takes the whole group out.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>

#include "base/memory.h"
#include "column/value.h"
#include "exec/failure/id_set.h"
#include "exec/failure/letters.h"

namespace headrace {

class CallJournal;
struct RunOptions;

/// Stands for a group: a 128-bit hash, so that a rejected key of any length takes 16 bytes.
using GroupId = WideId;

/// Nothing if a part of the key is null or empty: such a row stands alone.
std::optional<GroupId> group_of_key(NodeId source, std::span<const Value> key);
GroupId group_of_file(std::uint32_t file);

/// Stands for a row that failed, by its packed origin. It has its letter already.
WideId cause_id(std::int64_t origin);
/// Stands for the first row of a group past `max_group_buffer`.
WideId oversize_id(std::int64_t origin);

/// What one or more rounds found. In a round, all groups that have not failed are tried once.
struct FailedGroups {
  FailedGroups(SpillSpace& spill, const RunOptions& options);
  /// Adds the rounds that follow.
  void add(const FailedGroups& later);

  unsigned rounds = 0;
  /// The groups, and the rows that made them fail.
  IdSet ids;
  /// The causes' letters. Those rows will not get as far again.
  LetterPile letters;
};

/// What all earlier attempts found. It changes only between attempts.
class Rejections {
 public:
  Rejections(SpillSpace& spill, const RunOptions& options);
  ~Rejections();

  /// Returns whether there were any.
  bool add(const FailedGroups& found);

  bool empty() const { return all_.ids.empty(); }
  bool rejects(GroupId group) const { return all_.ids.contains(group); }
  bool is_cause(std::int64_t origin) const { return all_.ids.contains(cause_id(origin)); }
  bool starts_oversize_group(std::int64_t origin) const {
    return all_.ids.contains(oversize_id(origin));
  }
  const LetterPile& letters() const { return all_.letters; }
  unsigned rounds() const { return all_.rounds; }

  /// Holds the letters of all attempts.
  BatchStore& store() { return store_; }
  /// What the body of a step has answered in all attempts. Not thread-safe.
  CallJournal& journal(StepId step);

 private:
  SpillSpace& spill_;
  std::map<StepId, std::unique_ptr<CallJournal>> journals_;
  MemoryAccount memory_;
  BatchStore store_;
  FailedGroups all_;
};

}  // namespace headrace
