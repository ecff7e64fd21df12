// A CSV file has one header, but undeclared columns can first appear in any row. The header is
// their union, in the sequence in which they first appear. Rows are written with the columns known
// so far, and in the rare case that more turn up, the earlier rows get empty cells afterwards.
#pragma once

#include <memory>

#include "format/writer.h"

namespace headrace::csv {

/// Raises if the delimiter or `join_values` would make cells that cannot be read again.
std::unique_ptr<Writer> make_writer(const WriteRequest& request);

/// Whether a row can be a blank line, which is null in a file's one column of text. Readers pass
/// over those at a file's end, so the last row is then written as `""`.
bool writes_blank_lines(const WriteRequest& request);

}  // namespace headrace::csv
