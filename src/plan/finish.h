#pragma once

#include "plan/plan.h"

namespace headrace {

/// All that `make_plan` does after binding, for a caller that edits the bound plan first.
void finish_plan(Plan& plan, bool rewrite);

}  // namespace headrace
