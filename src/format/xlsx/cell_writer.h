// One value as one cell. What Excel would change as a number or a date is written as text.
#pragma once

#include <cstddef>

#include "base/buffer.h"
#include "column/column.h"
#include "format/xlsx/package.h"

namespace headrace::xlsx {

/// Cells have no addresses, so that a row's bytes do not depend on its place. Each call returns
/// about how many digits wide the cell is shown.
class CellWriter {
 public:
  explicit CellWriter(ByteWriter& out) : out_(out) {}

  std::size_t write(const Column& column, Row row, Type type);
  std::size_t write(const Value& value);
  /// Always a text cell, and so never a formula.
  std::size_t write_text(std::string_view text, Style style = Style::General);
  std::size_t write_null();

 private:
  std::size_t write(bool value);
  std::size_t write(std::int64_t value);
  std::size_t write(double value);
  std::size_t write(Decimal value);
  std::size_t write(Date value);
  std::size_t write(DateTime value);
  std::size_t write_nanos(Kind kind, std::int64_t nanos);
  std::size_t write_days(std::int64_t seconds, std::int64_t nanos, Style style, std::size_t width);
  std::size_t write_number(auto number, Style style);
  void open(Style style, std::string_view rest);

  ByteWriter& out_;
};

}  // namespace headrace::xlsx
