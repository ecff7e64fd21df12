// All the values of one group, for the functions that cannot do with less.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <utility>
#include "exec/aggregate/saved.h"
#include "exec/spill/batch_store.h"

namespace headrace {

/// Where large groups keep their values. Without one, all stay in memory and within saved states.
struct ValueSpace {
  BatchStore& store;
  /// What one thread may use to finish one group.
  std::size_t work_bytes;
  /// The largest result that can be held.
  std::size_t result_bytes;
};

/// The newest values stand packed in memory. When they make a chunk, it moves to the store. So a
/// bag stays small however large its group, and merging two costs no more than the newest values.
class Bag {
 public:
  /// The columns of a chunk.
  static constexpr ColumnId kValue{0};
  static constexpr ColumnId kPosition{1};

  /// What all the bags of one function have in common.
  struct Layout {
    Kind kind;
    /// Whether each value has a position. Only then can it be null.
    bool has_positions;
    const ValueSpace* space;
  };

  /// `packed` is one value as `save_value` writes it. If the bag has positions, that comes first,
  /// and a null is only its position, with all bits flipped.
  void add(std::string_view packed) {
    newest_.append(packed);
    ++newest_count_;
  }
  bool is_full() const { return newest_.size() >= kChunkBytes; }
  /// Removes the newest values.
  Batch take_newest(const Layout& layout);
  void store(const Batch& chunk, const Layout& layout);

  std::size_t size() const;
  /// About the memory that all values take as columns.
  std::size_t value_bytes() const;
  std::size_t heap_bytes() const {
    return newest_.capacity() + (chunks_.capacity() * sizeof(BatchStore::Ticket));
  }

  /// Visits all values, a chunk at a time.
  void scan(const Layout& layout, const std::function<void(const Batch&)>& visit) const;
  /// The last scan, which frees them.
  void drain(const Layout& layout, const std::function<void(const Batch&)>& visit);

  /// The stored chunks pass to whichever bag merges this.
  void save(ByteWriter& out) const;
  void merge(const char* saved);

 private:
  static constexpr std::size_t kChunkBytes = std::size_t{32} << 10;

  Batch unpack_newest(const Layout& layout) const;

  std::string newest_;
  std::size_t newest_count_ = 0;
  std::vector<BatchStore::Ticket> chunks_;
};

// The first two drain the bag, and stay within `ValueSpace::work_bytes` however large it is.

/// The two middle values, which are one and the same if the count is odd. The bag is not empty, and
/// T is int64_t, double or Decimal.
template <class T>
std::pair<T, T> middle_values(Bag& bag, const Bag::Layout& layout);

std::int64_t count_distinct(Bag& bag, const Bag::Layout& layout);
/// One of each of the values.
Column distinct_values(const Column& values);

}  // namespace headrace
