#pragma once

#include "column/row_failures.h"
#include "cxl/expr.h"
#include "cxl/kernels/operand.h"

namespace headrace::cxl {

/// `== != < <= > >=` on operands of one kind, or on an int and a float. At most one is constant.
Column comparison(Op op, const Operand& a, const Operand& b, RowFailures& failures);

}  // namespace headrace::cxl
