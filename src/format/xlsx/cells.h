// A cell's value as the text that a column then parses.
#pragma once

#include <cstdint>

#include "base/buffer.h"
#include "column/value.h"
#include "format/options.h"
#include "format/xlsx/number_format.h"

namespace headrace::xlsx {

enum class CellType : std::uint8_t {
  Empty,
  Number,
  Text,
  /// Its text is the number of a shared string.
  Shared,
  Bool,
  IsoDate,
  Error,
  /// A formula whose value was never saved.
  Unsaved,
};

struct Cell {
  /// As the file has it. It is padded.
  Text text = kEmptyText;
  CellType type = CellType::Empty;
  NumberFormat format = {};
};

/// For one thread. Each text is padded, and is the cell's own or stands in the arena.
class CellPrinter {
 public:
  CellPrinter(bool is_1904, TextArena& arena) : is_1904_(is_1904), arena_(arena) {}

  /// A date as ISO 8601 has it, and a number with all its digits.
  Text plain(const Cell& cell) const;
  /// As that column wants it. A number has a point.
  Text for_column(const Cell& cell, const ColumnSpec& column) const;
  /// With the type that the cell has.
  Value value(const Cell& cell) const;

  /// Whether `for_column` gives a date as ISO 8601 has it, whatever the column's `format`.
  static bool is_typed_date(const Cell& cell, const ColumnSpec& column);

 private:
  Text shortest(Text number) const;
  Text with_places(Text number, int least, int most) const;
  Text time_text(const Cell& cell, Kind kind) const;
  Text printed(const auto& print_it) const;

  bool is_1904_;
  TextArena& arena_;
};

}  // namespace headrace::xlsx
