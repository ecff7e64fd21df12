// The parts of the CSV writer: how one value becomes one cell, and how written lines are brought
// under a wider header, within a file whose header grew and among the parts of one file.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "column/json_text.h"
#include "column/row_failures.h"
#include "column/value.h"
#include "format/column_printer.h"
#include "format/csv/options.h"
#include "format/table_layout.h"
#include "format/writer.h"

namespace headrace::csv {

/// The `join_values` entry for a column, or the default one.
const JoinValues& join_rule(const SinkOptions& options, std::string_view column);

/// Of JSON in a cell.
inline constexpr JsonStyle kCellStyle{.has_non_finite = true};

/// A list in a nested column. It is not null, and the printer has `kCellStyle`.
struct NestedRow {
  const ColumnPrinter& printer;
  Row row;
};

/// Why a cell cannot hold the value, if it cannot. The failure's row is left at 0.
std::optional<RowFailure> check_csv_value(const Value& value, std::string_view column,
                                          const SinkOptions& options);
std::optional<RowFailure> check_csv_value(const NestedRow& list, std::string_view column,
                                          const SinkOptions& options);
std::optional<RowFailure> check_csv_value(json_text::Token list, std::string_view column,
                                          const SinkOptions& options);

/// Whether a spreadsheet may take text that starts so for a formula.
constexpr bool starts_formula(char first) {
  return first == '=' || first == '+' || first == '-' || first == '@' || first == '\t' ||
         first == '\r';
}

bool scalars_can_hold_delimiter(const SinkOptions& options);
/// The byte of a printed scalar that the options replace, and its replacement.
std::optional<std::pair<char, char>> respelling(Kind kind, const SinkOptions& options);
/// The cell of a null, and of a column that a row lacks.
std::string_view null_cell(const WriteRequest& request);

/// Quotes a cell of that kind as `quote_style` says, and also if it would be read as null.
void append_cell(std::string_view text, Kind kind, const SinkOptions& options, ByteWriter& out);
/// All quote the cell where needed, and guard text as `escape_formulas` says.
void append_csv_text(std::string_view text, const SinkOptions& options, ByteWriter& out);
void append_csv_value(const Value& value, std::string_view column, const SinkOptions& options,
                      ByteWriter& out);
void append_csv_value(const NestedRow& list, std::string_view column, const SinkOptions& options,
                      ByteWriter& out);
void append_csv_value(json_text::Token list, std::string_view column, const SinkOptions& options,
                      ByteWriter& out);

/// Whether a row can be a blank line, which is null in a file's one column of text. Readers pass
/// over those at a file's end, so the last row is then written as `""`.
bool writes_blank_lines(const WriteRequest& request);

class LineWidener {
 public:
  /// Makes lines of `columns` cells. Each cell goes to its one of `places`, or without those stays
  /// where it is.
  LineWidener(const WriteRequest& request, std::size_t columns,
              std::vector<std::size_t> places = {});

  /// Copies the first line of `text`, and returns its size, or 0 if it does not end there.
  std::size_t widen_line(std::string_view text, ByteWriter& out);
  /// Passes on the lines between two offsets of a file, a block at a time and in its encoding.
  void widen_file(const ReadFile& file, std::uint64_t from, std::uint64_t to,
                  const ByteSink& write);

 private:
  const WriteRequest& request_;
  bool keeps_lone_quotes_;
  std::vector<std::size_t> places_;
  std::vector<std::string_view> narrow_;
  std::vector<std::string_view> wide_;
};

}  // namespace headrace::csv
