// The very commonest cells, read several at a time with SIMD: ints and floats of up to eight bytes,
// and ISO dates. As in `short_forms.h`, a cell is read exactly as `column/parse.h` would, or
// missed.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "column/type.h"

namespace headrace {

/// A run of one column's cells. Bytes past a cell's size may be anything.
struct ShortCells {
  static constexpr std::size_t kCount = 64;

  std::array<std::uint64_t, kCount> sizes;
  std::array<std::uint64_t, kCount> first_bytes;
  /// Bytes 8 to 15, for dates only.
  std::array<std::uint64_t, kCount> next_bytes;
};

constexpr bool has_short_cells(Kind kind) {
  return kind == Kind::Int || kind == Kind::Float || kind == Kind::Date;
}

/// One bit for each cell.
struct ShortOutcome {
  std::uint64_t missed = 0;
  std::uint64_t empty = 0;  ///< These are missed too, and their values are zero.
};

/// Unless `values` is null, it writes all `kCount` of them.
ShortOutcome read_short_cells(Kind kind, const ShortCells& cells, void* values);

/// One bit for each cell that `is_zero_padded`, and perhaps for some that are no numbers.
std::uint64_t find_zero_padded(const ShortCells& cells);

}  // namespace headrace
