// What a sheet's first rows say of its columns, and how its rows become blocks by that.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "format/table_layout.h"
#include "format/xlsx/sheet.h"

namespace headrace::xlsx {

struct Layout : TableLayout {
  enum class Use : std::uint8_t {
    Dropped,
    Read,
    /// It has no name, and no value in the first rows. A value there fails its row.
    Vacant,
  };

  /// By cell.
  std::vector<Use> uses = {};
  /// That of the cells past the last.
  Use use_beyond = Use::Vacant;
  /// The sheet's column of the first cell, and the row above the first that is read.
  Reference origin = {};
  bool is_1904 = false;
  std::shared_ptr<SharedStrings> strings = {};
  std::size_t batch_rows = 0;
};

/// Takes the header, and all above it, from the sheet's parser.
Layout read_layout(OpenSheet& sheet, const InputFile& file, const ReadRequest& request);

/// `row_before` is the sheet's last row that earlier pieces had.
void for_each_block(SheetRows rows, std::uint32_t row_before, const Layout& layout,
                    const std::function<void(RowBlock&)>& on_block);

}  // namespace headrace::xlsx
