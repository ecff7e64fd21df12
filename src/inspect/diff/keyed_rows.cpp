#include "inspect/diff/keyed_rows.h"

#include "column/codec.h"

namespace headrace::comparison {

std::vector<std::size_t> differing_columns(const StoredFiles& files, RowCells a, RowCells b,
                                           double tolerance) {
  std::vector<std::size_t> columns;
  for (std::size_t i = 0; i < a.numbers.size(); ++i) {
    if (!is_close(a.numbers[i], b.numbers[i], tolerance))
      columns.push_back(files.inexact_columns()[i]);
  }
  if (a.encoded == b.encoded) return columns;
  const char* in_a = a.encoded.data();
  const char* in_b = b.encoded.data();
  for (std::size_t column = 0; in_a != a.encoded.data() + a.encoded.size(); ++column) {
    if (decode_text(in_a) != decode_text(in_b) && !std::ranges::contains(columns, column))
      columns.push_back(column);
  }
  std::ranges::sort(columns);
  return columns;
}

}  // namespace headrace::comparison
