#pragma once

#include "exec/run_options.h"
#include "plan/plan.h"

namespace headrace {

struct TaskShare;

/// Settles what a zstd window may take, and takes the longest that a `.zst` input has off the
/// limit. With `share`, only that task's inputs count. Returns what it took.
std::uint64_t leave_room_for_windows(const Plan& plan, RunOptions& options,
                                     const TaskShare* share = nullptr);

}  // namespace headrace
