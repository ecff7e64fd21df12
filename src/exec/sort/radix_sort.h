#pragma once

#include <cstdint>
#include <span>

#include "exec/sort/packed_row.h"

namespace headrace {

/// A row, and the word of it that the sort is looking at, so that it seldom has to visit the row.
struct SortEntry {
  std::uint64_t word;
  PackedRow row;

  static SortEntry of(PackedRow row) { return {row.word(0), row}; }
};

/// Sorts entries made by `SortEntry::of`. `scratch` has room for as many. Sorted input costs one
/// pass.
void radix_sort(std::span<SortEntry> entries, SortEntry* scratch);

}  // namespace headrace
