#pragma once

#include "format/reader.h"
#include "plan/steps/read.h"

namespace headrace {

/// False only if no row within those ranges can pass all the filters. `fields` are a Read's.
bool may_pass_filters(std::span<const Field> fields, std::span<const cxl::ExprPtr> filters,
                      const ColumnRanges& ranges);

}  // namespace headrace
