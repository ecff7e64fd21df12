// The kernels of CXL's operators. A mask is a Bool column without nulls.
#pragma once

#include "column/row_failures.h"
#include "cxl/expr.h"
#include "cxl/kernels/operand.h"

namespace headrace::cxl {

/// `+ - * / %` on operands of one kind, of which at most one is constant.
Column arithmetic(const Expr& expr, const Operand& a, const Operand& b, RowFailures& failures);
Column negate(const Column& numbers, RowFailures& failures);

/// `== != < <= > >=` on operands of one kind, or on an int and a float. At most one is constant.
Column comparison(Op op, const Operand& a, const Operand& b, RowFailures& failures);

/// A mask of the rows in which `condition` is `wanted`, and so not null.
Column rows_where(const Column& condition, bool wanted);
/// A mask of the rows that are null.
Column null_rows(const Column& column);

Column logical_not(const Column& bools);
/// `or` if `decisive` is true, and `and` if it is false. Where `a` is `decisive`, `b` may hold
/// anything.
Column connect(const Column& a, const Column& b, bool decisive);

/// `chosen` where `mask` is set, and `other` elsewhere.
Column choose(const Column& mask, const Operand& chosen, const Operand& other);

}  // namespace headrace::cxl
