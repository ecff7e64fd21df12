// Following a Source's rows, and its columns through the steps that only copy them: renames, Merges
// and the outputs of a Combine. The calls that name Reads need a plan that is not yet rewritten.
#pragma once

#include <cstdint>
#include <vector>

#include "cxl/statement.h"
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

/// Whether putting expressions in the place of columns has made `inlined` too large to go on with.
bool has_grown_too_large(const cxl::Expr& inlined, const cxl::Expr& original);

/// What `expr` after the statements is before them. Null if it has no such form, or too large a
/// one.
cxl::ExprPtr before(std::span<const cxl::Statement> statements, cxl::ExprPtr expr);

/// An expression over the columns that a step gives.
struct Traced {
  StepId step = 0;
  cxl::ExprPtr expr;
};

/// The same at the input whose columns it reads, or for a Merge at the first. A column that the
/// step makes otherwise than by a statement stays in it, and is then no column of that input.
std::optional<Traced> trace_back(const Plan& plan, const Traced& from);

enum class JoinSides : std::uint8_t { Both, Driver };

/// The Reads whose rows can reach `last` by those sides of a Combine, in the order of their files.
std::vector<const Read*> reads_before(const Plan& plan, StepId last, JoinSides sides);

}  // namespace headrace
