#include "format/text_rows.h"

namespace headrace {
namespace {

std::size_t rows_in_cache(std::size_t columns) {
  constexpr std::size_t kCells = 1024;
  constexpr std::size_t kFewestRows = 16;
  return std::max(kCells / (columns + 1), kFewestRows);
}

}  // namespace

CellGrid::CellGrid(std::size_t columns, std::size_t most_rows)
    : columns_(columns),
      capacity_(std::min(most_rows, rows_in_cache(columns))),
      cells_(capacity_ * columns * sizeof(Text)),
      printed_((capacity_ * columns * kUsualPrintedBytes) + kMaxScalarBytes) {}

void CellGrid::mask(std::size_t column, const Column& values, std::size_t first, std::size_t count,
                    Text null) const {
  const std::uint8_t* nulls = values.null_mask();
  if (nulls == nullptr) return;
  for (std::size_t i = 0; i < count; ++i) {
    Text& cell = row(i)[column];
    cell = nulls[first + i] != 0 ? null : cell;
  }
}

void CellGrid::clear() {
  printed_bytes_ = 0;
  other_ = {};
}

}  // namespace headrace
