#pragma once

#include <string_view>

#include "plan/plan.h"

namespace headrace {

/// Checks what the executor takes for granted of a plan that is bound and not yet scheduled: the
/// steps form a graph without cycles, each column that a step reads is made before it, and rows
/// come in groups to the steps that need them so. A fault ends the program, naming `last_pass`.
///
/// It costs as much as planning does, so `finish_plan` calls it only if HEADRACE_VERIFY_PLANS is
/// set.
void verify_plan(const Plan& plan, std::string_view last_pass);

}  // namespace headrace
