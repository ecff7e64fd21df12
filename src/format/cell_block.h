// Builds columns from rows of text cells. A format only says where the cells are.
#pragma once

#include <optional>
#include <vector>

#include "format/reader.h"
#include "format/table_layout.h"

namespace headrace {

/// Stands for every row where a list of rows may stand.
struct AllRows {
  std::size_t count;
  std::size_t size() const { return count; }
  std::size_t operator[](std::size_t row) const { return row; }
};

class CellBlock : public RowBlock {
 public:
  using Declared = TableLayout::Declared;

  Column read(std::size_t column, RowFailures& failures) override;
  Column read_some(std::size_t column, Rows rows, RowFailures& failures) override;
  Column read_extras(Rows rows) override;
  Column read_raw(std::size_t column, Rows rows) final;
  std::optional<Column> read_key(std::size_t key) final;

 protected:
  /// The layout outlives it.
  explicit CellBlock(const TableLayout& layout) : table_(layout) {}

  // Each gives a String column of `rows`, or of all rows if that is null.

  virtual Column texts(std::size_t cell, const Rows* rows) const = 0;
  /// With nulls where a cell stands for one.
  virtual Column cells(const Declared& column, const Rows* rows) const = 0;

  /// The column's kind, if `read_short` may be tried first.
  virtual std::optional<Kind> short_kind(const Declared& /*column*/) const { return {}; }
  /// As `read_short_column`.
  virtual std::vector<Row> read_short(const Declared& /*column*/, Kind /*kind*/,
                                      Column* /*values*/) const {
    return {};
  }

  /// Packs what `append(i, out)` writes for each of `count` rows.
  static Column packed_extras(std::size_t count,
                              const std::function<void(std::size_t, ByteWriter&)>& append);

 private:
  void check(const Declared& column, RowFailures& failures) const;
  Column read_missing(const Declared& column, RowFailures& failures) const;

  const TableLayout& table_;
};

/// Puts each of `from`'s scalars in its row of `to`.
void scatter(const Column& from, Rows rows, Column& to);

}  // namespace headrace
