// References to cells, such as `B7`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "format/xlsx/format.h"

namespace headrace::xlsx {

/// Both count from 1, and are 0 where they are left out.
struct Reference {
  std::uint32_t column = 0;
  std::uint32_t row = 0;
};

/// Absent if it is none, or lies beyond a sheet.
std::optional<Reference> parse_reference(std::string_view text);
/// Without a row, only the letters.
std::string reference_text(Reference reference);

/// It includes both ends.
struct CellRange {
  Reference first = {1, 1};
  Reference last = {kMaxSheetColumns, kMaxRows};
  /// Whether its first row was written, and so is that of the header.
  bool names_first_row = false;
};

/// `B3:F100`, with any part left open: `B3:F`, `B:F`, `3:100`, or `B3` for all from there on.
std::optional<CellRange> parse_range(std::string_view text);

}  // namespace headrace::xlsx
