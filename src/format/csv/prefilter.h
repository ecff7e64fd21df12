// Removes comments, and spaces after delimiters, before the scanner sees a file. Both would hide
// where quotes open.
#pragma once

#include <memory>
#include <string>

#include "format/byte_source.h"
#include "format/csv/scanner.h"

namespace headrace::csv {

/// What to remove. Neither is removed inside a quoted cell.
struct Prefilter {
  /// What the lines to leave out start with, if anything.
  std::string comment;
  bool space_after_delimiter = false;

  bool empty() const { return comment.empty() && !space_after_delimiter; }
};

/// `bytes` themselves if there is nothing to remove.
std::unique_ptr<ByteSource> prefiltered(Prefilter prefilter, std::unique_ptr<ByteSource> bytes,
                                        Syntax syntax);

}  // namespace headrace::csv
