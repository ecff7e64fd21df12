// A CSV file has one header, but undeclared columns can first appear in any row. The header is
// their union, in the sequence in which they first appear. Rows are written with the columns known
// so far, and in the rare case that more turn up, the earlier rows get empty cells afterwards.
#pragma once

#include <memory>

#include "format/writer.h"

namespace headrace {

std::unique_ptr<Writer> make_csv_writer(const WriteRequest& request);

}  // namespace headrace
