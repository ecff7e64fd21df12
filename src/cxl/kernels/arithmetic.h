#pragma once

#include "column/row_failures.h"
#include "cxl/expr.h"
#include "cxl/kernels/operand.h"

namespace headrace::cxl {

/// `+ - * / %` on operands of one kind, of which at most one is constant.
Column arithmetic(const Expr& expr, const Operand& a, const Operand& b, RowFailures& failures);
Column negate(const Column& numbers, RowFailures& failures);

}  // namespace headrace::cxl
