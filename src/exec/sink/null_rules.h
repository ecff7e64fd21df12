#pragma once

#include "column/row_failures.h"
#include "plan/steps/write.h"

namespace headrace {

/// Fails each row that has a null where its table, or its merge, allows none.
void check_null_rules(const Write& write, const OutputRows& rows, RowFailures& failures);

}  // namespace headrace
