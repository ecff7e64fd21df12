#pragma once

#include <memory>
#include <string>

#include "format/byte_source.h"
#include "format/csv/scanner.h"

namespace headrace::csv {

/// Leaves out each line that starts with `mark`, unless that is inside a quoted cell. A comment may
/// hold any quotes, so they go before the scanner sees them.
std::unique_ptr<ByteSource> without_comments(std::unique_ptr<ByteSource> bytes, Syntax syntax,
                                             std::string mark);

}  // namespace headrace::csv
