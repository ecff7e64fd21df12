// A summary of one key of a join's build rows, by which a read drops rows that can match none.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "column/column.h"

#include "plan/step.h"

namespace headrace {

struct ColumnRange;

/// The least and the greatest of some keys. Both stay null for a kind that has no use for them.
struct KeyExtent {
  Value least;
  Value most;

  static KeyExtent of(const Column& keys);
  void add(const KeyExtent& other);
};

/// A bit for each value in the range, if keys are ints or dates and lie close enough. Otherwise a
/// Bloom filter, which passes about one absent key in a hundred. Threads may share it once it is
/// filled.
class KeyFilter {
 public:
  /// For at most `rows` keys, all within `range`.
  KeyFilter(std::size_t rows, KeyExtent range);
  static std::size_t bytes_for(std::size_t rows, const KeyExtent& range);

  void add(const Column& keys);

  /// The rows whose key may be one of those added. Null never is.
  std::vector<Row> select(const Encoded& keys) const;
  /// False only if no value within those statistics is.
  bool may_match(const ColumnRange& values) const;

 private:
  /// 1 for each value that may be a key.
  std::vector<std::uint8_t> test(const Column& keys) const;
  bool has_bit_between(std::uint64_t first, std::uint64_t last) const;

  KeyExtent range_;
  bool is_empty_;
  /// The values that have a bit, or 0 in a Bloom filter.
  std::uint64_t width_;
  std::vector<std::uint64_t> words_;
};

/// What the joins of a run have found out about their build rows. Thread-safe. On a cluster it is
/// empty where a join runs in other tasks.
class KeyFilterBoard {
 public:
  void post(StepId join, std::size_t condition, std::shared_ptr<const KeyFilter> filter);
  /// No driver row of the join can have two matches.
  void post_unique(StepId join);
  void withdraw(StepId join);

  /// Null if there is none.
  std::shared_ptr<const KeyFilter> find(StepId join, std::size_t condition) const;
  bool is_unique(StepId join) const;

 private:
  mutable std::mutex mutex_;
  std::map<std::pair<StepId, std::size_t>, std::shared_ptr<const KeyFilter>> filters_;
  std::set<StepId> unique_;
};

}  // namespace headrace
