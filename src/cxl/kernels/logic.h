// Three-valued logic, and choosing between values. A mask is a Bool column without nulls.
#pragma once

#include "cxl/kernels/operand.h"

namespace headrace::cxl {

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
