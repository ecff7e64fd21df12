#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/buffer.h"
#include "column/batch.h"
#include "column/value_packer.h"
#include "exec/sort/packed_row.h"

namespace headrace {

/// Turns batches into packed rows and back, a column at a time. Packed rows are ordered as by
/// `compare_rows`, and then by position. A value that can be read back from its key is stored once.
class RowCodec {
 public:
  /// For batches with the columns of `sample`, which include the keys. Rows that `have_no_ties` in
  /// the keys are given no position.
  RowCodec(const Batch& sample, std::span<const SortKey> keys, bool have_no_ties = false);

  /// Appends the rows, with positions that rise from `position`.
  void encode(const Batch& batch, std::int64_t position, ByteWriter& out) const;
  /// The batch's text points into the rows, which `owner` keeps alive.
  Batch decode(std::span<const SortEntry> rows, const std::shared_ptr<const void>& owner) const;

  /// How the values of one column are written and read.
  struct Encoding;
  /// One segment of every row.
  struct Segment {
    ColumnId column;
    Kind kind;
    const Encoding* encoding;
    std::uint64_t flip;
    char null_byte;
    /// For a boxed or nested value, which travels as text.
    std::shared_ptr<ValuePacker> packer = nullptr;
  };

 private:
  std::vector<Segment> segments_;  ///< The keys first.
  std::size_t key_count_ = 0;
  std::size_t position_bytes_;
};

}  // namespace headrace
