#pragma once

#include "exec/run_options.h"
#include "plan/plan.h"

namespace headrace {

/// Arrow's memory is in no account. If the plan uses Arrow, this takes an estimate of it off the
/// limit, and lowers the number of threads if their pages would not fit. Raises if nothing would.
/// `set_aside` is what `leave_room_for_windows` has taken off the limit.
void leave_room_for_arrow(const Plan& plan, RunOptions& options, std::uint64_t set_aside = 0);

}  // namespace headrace
