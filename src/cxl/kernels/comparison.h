#pragma once

#include "column/row_failures.h"
#include "cxl/expr.h"
#include "cxl/kernels/operand.h"

namespace headrace::cxl {

/// `== != < <= > >=` on operands of one kind, of which at most one is constant.
Column comparison(Op op, const Operand& a, const Operand& b, RowFailures& failures);

}  // namespace headrace::cxl
