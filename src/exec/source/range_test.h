#pragma once

#include "format/reader.h"
#include "plan/steps/read.h"

namespace headrace {

/// False only if no row within those ranges can pass all the filters of the read.
bool may_pass_filters(const Read& read, const ColumnRanges& ranges);

}  // namespace headrace
