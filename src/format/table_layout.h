// Which cell of a file's rows holds which column, for any format whose rows are lists of cells.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "format/column_parser.h"
#include "format/reader.h"

namespace headrace {

inline constexpr std::size_t kMaxColumns = 100'000;

/// Whether a file tells null from the empty string in such a column, as CSV does by a bare cell and
/// by `""`.
constexpr bool is_nullable_text(Type type) {
  return type.kind == Kind::Any ||
         ((type.kind == Kind::String || type.kind == Kind::Binary) && type.nullable);
}

/// Is made by one of the `bind_` calls, and then `finish`.
struct TableLayout {
  using Names = std::vector<std::string>;

  struct Declared {
    ColumnParser parser;
    std::optional<std::size_t> cell;
    /// An empty cell is null, unless the file marks it as text.
    bool is_nullable_text = false;
    /// For a row that needs the column, if the file has none.
    std::string why_missing = {};
  };
  struct Undeclared {
    std::string name;
    std::size_t cell = 0;
  };

  TableLayout(const InputFile& file, const ReadRequest& request);

  /// Takes the header's cells, and returns them as the columns are then named.
  Names bind_by_name(Names header, const ReadRequest& request);
  /// A column takes the cell at its place in the schema, or the one that a name like `col_2` asks
  /// for. Returns the names of the cells, of which there are as many as in the first row unless
  /// that is too short to be right, or `pads_short_rows`.
  Names bind_by_position(std::size_t first_row_cells, bool pads_short_rows,
                         const ReadOptions& options);
  /// Finds the cells that repeat a folder's key, and reports the columns that are missing or that
  /// `on_unmapped` rejects.
  void finish(const Names& names, const ReadRequest& request);

  Names undeclared_names() const;

  std::string file_name;
  /// The cells in a row.
  std::size_t width = 0;
  std::vector<Declared> declared;
  std::vector<Undeclared> undeclared;
  /// For each of `ReadRequest::folder_keys`, its cell if the file has one.
  std::vector<std::optional<std::size_t>> key_cells;

 private:
  void list_undeclared(const Names& names);
};

}  // namespace headrace
