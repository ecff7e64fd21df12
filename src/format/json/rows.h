// The records of one piece, as blocks of rows.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "format/json/block.h"
#include "format/json/framing.h"

namespace headrace::json {

struct PieceRecords {
  std::shared_ptr<PieceText> text;
  /// Each is followed by the byte that ended it, and then by padding.
  std::vector<Text> records;
  std::int64_t records_before = 0;
};

/// A malformed line fails its row. In the other shapes the records' ends are then in doubt, so it
/// raises an Error, once the rows before it have been passed on.
void for_each_block(const PieceRecords& piece, const Layout& layout, JsonShape shape,
                    const std::function<void(RowBlock&)>& on_block);

/// For a record past `kMaxRowBytes`.
Diagnostic record_too_long(const Layout& layout, std::int64_t number, Text start);

}  // namespace headrace::json
