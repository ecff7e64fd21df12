// An as-of join of rows that no hash can divide: both sides are sorted on disk, and then merged.
#pragma once

#include "exec/join/spilled_join.h"

namespace headrace {

/// Gives `pairs` what a Probe does. `build` is in sequence. Call it between stages.
void join_as_of_by_sorting(Run& run, const JoinShape& shape, BatchStore& store,
                           const Tickets& build, const Tickets& driver, std::size_t memory,
                           Outlet& pairs);

}  // namespace headrace
