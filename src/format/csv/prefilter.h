// What has to go before the scanner sees a file, as it would hide where quotes open.
#pragma once

#include <memory>
#include <string>

#include "format/byte_source.h"
#include "format/csv/scanner.h"

namespace headrace::csv {

/// Neither counts inside a quoted cell.
struct Clutter {
  /// What the lines to leave out start with, if anything.
  std::string comment;
  bool space_after_delimiter = false;

  bool empty() const { return comment.empty() && !space_after_delimiter; }
};

/// `bytes` themselves if there is no clutter.
std::unique_ptr<ByteSource> without(Clutter clutter, std::unique_ptr<ByteSource> bytes,
                                    Syntax syntax);

}  // namespace headrace::csv
