// Following a Source's rows, and its columns through the steps that only copy them: renames, Merges
// and the outputs of a Combine. All calls need a plan that is bound and not yet rewritten.
#pragma once

#include <cstdint>
#include <vector>

#include "plan/plan.h"

namespace headrace {

/// Sets each Read's `operands`: the columns that a filter, key, total, sort, expression or function
/// body reads on the way to a Sink. The others are at most carried. Raises if a file
/// lacks the folder of such a column.
void mark_operands(Plan& plan);

/// The Reads whose hidden columns `column` is copied from, as they stand in the plan.
std::vector<StepId> reads_behind(const Plan& plan, ColumnId column);
/// Sets each Write's `extras_from` to the Reads behind its undeclared columns.
void trace_undeclared_columns(Plan& plan);

enum class JoinSides : std::uint8_t { Both, Driver };

/// The Reads whose rows can reach `last` by those sides of a Combine, in the order of their files.
std::vector<const Read*> reads_before(const Plan& plan, StepId last, JoinSides sides);

}  // namespace headrace
