// Rows on their way through a plan, held as columns.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "column/column.h"
#include "column/schema.h"

namespace headrace {

/// Filtering only records a selection vector; a column is gathered when it is first read. So
/// kernels see dense arrays, and a column that nothing reads is never touched.
///
/// Copies are cheap. Reading may gather, so only a compact batch may be shared between threads.
class Batch {
 public:
  Batch() = default;
  explicit Batch(std::size_t size) : size_(size) {}

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }

  bool has(ColumnId id) const;
  ColumnSet ids() const;
  /// Valid until the batch is next changed.
  const Column& operator[](ColumnId id) const;
  /// The same column, without gathering it.
  Encoded encoded(ColumnId id) const;
  std::vector<Column> columns(std::span<const ColumnId> ids) const;

  /// For each row, 1 if it is the first or the column's value differs from the one before, else 0.
  using Changes = std::shared_ptr<const std::vector<std::uint8_t>>;
  /// Spares later steps the comparisons. It is forgotten when the column or the rows change.
  void note_changes(ColumnId id, Changes changes);
  /// Null unless they were noted.
  const Changes& changes(ColumnId id) const;

  /// Adds or replaces a column, which has `size()` rows.
  void set(ColumnId id, Column column);
  void set(ColumnId id, Encoded column);
  /// Adds `other`'s column `from` as `id`, without gathering it. The sizes must agree.
  void set_from(ColumnId id, const Batch& other, ColumnId from);
  void erase(ColumnId id);
  /// Drops the columns that are not in `ids`.
  void keep(const ColumnSet& ids);

  /// The given rows, in that sequence; they may repeat.
  Batch select(std::vector<Row> rows) const;
  Batch slice(std::size_t first, std::size_t count) const;

  /// A copy that owns all it holds, for keeping past the end of a piece. Its ordinals start at 0.
  Batch compacted() const;
  /// Comes to own all it holds, and keeps its ordinals.
  void compact();
  /// The memory that a compact copy holds.
  std::size_t bytes() const;

  /// Which of its piece's rows this one came from. It survives `select` and `slice`, and decides
  /// which failure is the first.
  std::uint64_t ordinal(Row row) const {
    return first_ordinal_ + (source_ ? (*source_)[row] : row);
  }
  /// Numbers the rows from `first`.
  void set_ordinals(std::uint64_t first);

 private:
  struct Slot {
    ColumnId id;
    Column column;
    Selection pending;
    Changes changes = nullptr;
  };

  std::size_t lower_bound(ColumnId id) const;
  void put(Slot slot);

  mutable std::vector<Slot> slots_;  // By id.
  std::size_t size_ = 0;
  std::uint64_t first_ordinal_ = 0;
  Selection source_;
};

/// One compact batch of all the parts: at least one, each with the columns of the first.
Batch concat(std::span<const Batch> parts);

/// Compares two rows under a sort order. It dispatches on each call, so keep it out of row loops.
std::weak_ordering compare_rows(const Batch& a, Row a_row, const Batch& b, Row b_row,
                                std::span<const SortKey> keys);

}  // namespace headrace
