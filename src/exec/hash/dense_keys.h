// A shortcut in front of a KeyTable, for a key that is one int from a small range.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "column/column.h"

namespace headrace {

/// Remembers a number for each value, in an array. It gives up for good once the values lie too far
/// apart. Used by one thread at a time.
class DenseKeys {
 public:
  /// One that takes no keys.
  DenseKeys() = default;
  /// It takes at most `max_bytes`.
  explicit DenseKeys(std::size_t max_bytes) : max_slots_(max_bytes / sizeof(Row)) {}

  /// Whether it can hold all these keys, for which it then makes room.
  bool takes(std::span<const Column> keys);

  // These need keys that it takes.

  /// Writes each row's number, or `kNoRow`. Returns the rows that have none.
  std::vector<Row> find(const Column& keys, std::span<Row> numbers) const;
  Row& number_of(std::int64_t key) { return slots_[static_cast<std::uint64_t>(key) - first_]; }

  std::size_t bytes() const { return slots_.size() * sizeof(Row); }
  /// Forgets all numbers.
  void clear() { slots_ = {}; }

 private:
  std::size_t max_slots_ = 0;
  std::uint64_t first_ = 0;
  std::vector<Row> slots_;
};

}  // namespace headrace
