#pragma once

#include "exec/run_options.h"
#include "exec/source/split.h"
#include "plan/plan.h"

namespace headrace {

/// Settles what a zstd window may take, and takes the longest that a `.zst` input has off the
/// limit. Only the files of `splits` count. Returns what it took.
std::uint64_t leave_room_for_windows(const Plan& plan, std::span<const Split> splits,
                                     RunOptions& options);

}  // namespace headrace
