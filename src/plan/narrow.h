#pragma once

#include "plan/plan.h"

namespace headrace {

/// Works out which columns each scheduled step takes and gives, and drops the work behind the
/// others. With `as_written`, every column that a node shows is kept, and so is every failure.
void narrow_columns(Plan& plan, bool as_written);

}  // namespace headrace
