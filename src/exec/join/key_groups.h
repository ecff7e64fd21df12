#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "column/column.h"
#include "exec/hash/key_table.h"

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
  /// Writes `kNoRow` for a key that has no number, and anything valid for one that holds a null.
  void find(std::span<const Column> keys, std::span<Row> groups) const;

 private:
  /// The keys that share some bits of their hash, so that one worker can insert them alone.
  struct Shard {
    KeyTable table;
    Row first_group = 0;
  };

  bool try_dense(std::span<const Column> keys, std::span<Row> groups);
  void fill_shards(std::span<const Column> keys, std::span<Row> groups, Run* run);
  void find_dense(const Column& key, std::span<Row> groups) const;

  std::size_t size_ = 1;
  /// Without shards, the key is one int, whose number is its distance from `least_`.
  std::vector<Shard> shards_;
  std::int64_t least_ = 0;
};

}  // namespace headrace
