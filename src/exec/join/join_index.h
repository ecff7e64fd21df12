#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "column/column.h"
#include "exec/hash/key_table.h"
#include "exec/join/as_of_index.h"
#include "exec/join/join_shape.h"
#include "exec/join/range_index.h"

namespace headrace {

class Run;

/// Runs `work` for each index below `count`: on all workers of `run`, or without one, here.
void parallel_for(Run* run, std::size_t count, const std::function<void(std::size_t)>& work);

/// Numbers the distinct keys of a build side. Some numbers may stay unused.
class KeyGroups {
 public:
  /// `keys` hold no null. Writes each row's number to `groups`.
  KeyGroups(std::span<const Column> keys, std::span<Row> groups, Run* run);

  /// All numbers are below this.
  std::size_t size() const { return size_; }
  std::size_t bytes() const;
  /// Writes `kNoRow` for a key that has no number, and anything valid for one that holds a null.
  void find(std::span<const Column> keys, std::span<Row> groups) const;

 private:
  /// The keys that share some bits of their hash, so that one worker can insert them alone.
  struct Shard {
    KeyTable table;
    Row first_group = 0;
  };

  /// Thirty-two neighbouring values: which of them are keys, and how many keys lie before them.
  struct RankedWord {
    std::uint32_t bits = 0;
    Row before = 0;
  };

  bool try_dense(std::span<const Column> keys, std::span<Row> groups);
  void fill_shards(std::span<const Column> keys, std::span<Row> groups, Run* run);
  void find_dense(const Column& key, std::span<Row> groups) const;

  std::size_t size_ = 1;
  /// Without shards, the key is one int. Its number is its distance from `least_`, or where keys
  /// lie further apart, its rank among them.
  std::vector<Shard> shards_;
  std::vector<RankedWord> ranked_;
  std::int64_t least_ = 0;
};

/// Finds the build rows whose keys fit a driver row's, in build sequence. Threads may share it.
class JoinIndex {
 public:
  /// Holds `rows`, which ascend, under `keys`, which are some of the shape's. It is built on all
  /// workers of `run`, if there is one.
  JoinIndex(const JoinShape& shape, const JoinKeys& keys, const SideKeys& build, Rows rows,
            Run* run);

  /// For an index of equalities alone.
  std::size_t bytes() const;
  /// Whether no driver row can have two candidates.
  bool is_unique() const { return is_unique_; }
  /// If it is unique: each driver row's candidate, or `kNoRow`.
  std::vector<Row> only_candidates(const SideKeys& driver, std::size_t size) const;

  /// One for each driver row, excluded or not.
  std::vector<SlotSearch> start_searches(const SideKeys& driver, std::size_t size) const;
  /// Gives the next candidates of a search that is not done. Returns their count.
  std::size_t next(SlotSearch& search, std::span<Row> rows) const;

 private:
  /// With `keeps_first`, a key may repeat, and stands for its first row.
  bool try_unique(Rows groups, Rows rows, bool keeps_first);
  std::vector<Row> fill_slots(Rows groups, Rows rows);

  // Places in `SideKeys::values`.
  std::vector<std::size_t> equalities_;
  std::vector<std::size_t> bounds_;

  std::optional<KeyGroups> groups_;
  bool is_unique_ = false;
  /// Where each group's slots start. A unique index has one slot a group, which may be `kNoRow`.
  std::vector<Row> starts_;
  std::vector<Row> slots_;
  std::optional<RangeIndex> ranges_;
  std::optional<AsOfIndex> closest_;
};

}  // namespace headrace
