// From the text of cells to a declared column, for any text format.
#pragma once

#include <expected>
#include <optional>
#include <string>
#include <string_view>

#include "column/column.h"
#include "column/row_failures.h"
#include "format/options.h"

namespace headrace {

/// Applies all that a ColumnSpec says. Cheap to make, and thread-safe.
///
/// `cells` is a String column. A null in it is a value that the file lacks, and must hold empty
/// text.
class ColumnParser {
 public:
  /// `options` outlives it.
  ColumnParser(const ReadOptions& options, std::size_t column);

  /// Whether checking cells that are not null is needless.
  bool accepts_any_text() const;
  /// The column's kind, if its cells may first be tried as `ShortCells`.
  std::optional<Kind> short_kind() const;
  /// Whether an empty cell is null, with no default or rule to apply.
  bool empty_is_plain_null() const;

  /// A row that fails is null. Text is not copied, so `cells` may be changed and returned.
  Column parse(Column cells, RowFailures& failures) const;
  /// Fails the same rows, and builds nothing.
  void check(const Column& cells, RowFailures& failures) const;

  /// One value, or one element of a `multiple` column, or why `text` is not one.
  std::expected<Value, std::string> parse_value(std::string_view text) const;
  /// The array that `text` gives a `multiple` column.
  std::expected<Value, std::string> parse_list(std::string_view text) const;
  /// `value` at the declared scale, or why it does not fit.
  std::expected<Decimal, std::string> fit(Decimal value) const;
  RowFailure failure(Row row, std::string why, std::string_view text) const;

 private:
  template <class T, bool kBuild>
  void parse_scalars(const Column& cells, Column& values, RowFailures& failures) const;
  template <class T>
  bool convert(std::string_view text, T& value) const;
  void parse_boxed(const Column& cells, Row row, Column& values, RowFailures& failures) const;
  Column parse_strings(Column cells, RowFailures& failures) const;
  std::expected<Value, std::string> parse_cell(const Column& cells, Row row) const;
  bool is_allowed(std::string_view text) const;
  bool empty_is_null() const;

  const ColumnSpec* spec_;
  const SplitValues* split_ = nullptr;
};

}  // namespace headrace
