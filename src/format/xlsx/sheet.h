// The cells of one sheet, as its XML lists them.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "format/xlsx/cells.h"
#include "format/xlsx/references.h"
#include "format/xlsx/shared_strings.h"
#include "format/xml/parser.h"

namespace headrace::xlsx {

/// Rows that hold anything, with only the cells that do.
struct SheetRows {
  struct Stored {
    std::uint32_t at = 0;  ///< From where its row's text starts.
    std::uint32_t size = 0;
    std::uint16_t column = 0;  ///< From the first that is read.
    CellType type = CellType::Empty;
    NumberFormat format = {};
  };
  struct Line {
    std::uint32_t number = 0;  ///< In the sheet.
    std::uint32_t cell_count = 0;
    std::size_t first_cell = 0;
    std::size_t text_start = 0;
  };

  std::span<const Stored> cells_of(const Line& line) const {
    return std::span(cells).subspan(line.first_cell, line.cell_count);
  }
  /// A shared string is copied to the arena.
  Cell resolve(const Line& line, const Stored& cell, SharedStrings::Cursor& strings,
               TextArena& arena) const;

  std::vector<Line> lines;
  std::vector<Stored> cells;
  ByteWriter text;
};

class SheetParser final : public xml::Parser {
 public:
  SheetParser(std::string name, std::vector<NumberFormat> formats, const CellRange& range,
              std::uint64_t skip_footer);

  const SheetRows& rows() const { return rows_; }
  /// How many of those have ended, and cannot be in the footer.
  std::size_t ready() const;
  /// Removes the first rows.
  SheetRows take(std::size_t count);

 private:
  void start(std::string_view name, xml::Attributes attributes) override;
  void end() override;
  void text(std::string_view part) override;

  void start_row(xml::Attributes attributes);
  void start_cell(xml::Attributes attributes);
  void end_cell();
  [[noreturn]] void raise_damaged(std::string_view why) const;

  std::vector<NumberFormat> formats_;
  CellRange range_;
  std::uint64_t skip_footer_;
  SheetRows rows_;
  SheetRows::Line line_;  // The one in hand.
  SheetRows::Stored cell_;
  Reference at_;
  bool is_in_data_ = false;
  bool is_in_cell_ = false;
  bool is_in_phonetics_ = false;
  bool takes_text_ = false;
  bool has_formula_ = false;
  bool has_value_ = false;
};

/// A sheet whose first rows have been parsed, and are still with the parser.
struct OpenSheet {
  struct FirstRow {
    std::uint32_t number = 0;
    /// From the first column that is read, up to the last that holds anything.
    std::vector<std::string> cells;
  };

  /// The request outlives it.
  OpenSheet(const InputFile& file, const ReadRequest& request, std::size_t wanted_rows);

  std::string name;
  CellRange range;
  bool is_1904 = false;
  std::uint64_t unpacked_size = 0;
  std::shared_ptr<SharedStrings> strings;
  std::unique_ptr<SheetParser> parser;
  /// What the parser has not had yet.
  std::unique_ptr<ByteSource> rest;
  bool has_ended = false;
  std::vector<FirstRow> first_rows;
};

}  // namespace headrace::xlsx
