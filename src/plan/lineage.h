// Following a Source's columns through the steps that only copy them: renames, Merges and the
// outputs of a Combine. Both calls need a plan that is bound and not yet rewritten.
#pragma once

#include <vector>

#include "plan/plan.h"

namespace headrace {

/// Sets each Read's `operands`: the columns that a filter, key, total, sort, expression or function
/// body reads on the way to a Sink. The others are at most carried. Raises if a file
/// lacks the folder of such a column.
void mark_operands(Plan& plan);

/// The Reads whose hidden columns `column` is copied from, as they stand in the plan.
std::vector<StepId> reads_behind(const Plan& plan, ColumnId column);

}  // namespace headrace
