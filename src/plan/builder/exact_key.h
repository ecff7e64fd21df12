// Join keys of which one is an int and the other a float.
#pragma once

#include "cxl/expr.h"

namespace headrace {

/// A float for which `key op x` holds just where `number op x` does by exact value, for any float
/// x. It is null where that is nowhere. `number` is an int, and `op` is `==` or an inequality.
cxl::ExprPtr float_key(cxl::ExprPtr number, cxl::Op op);

}  // namespace headrace
