// Rejecting a group changes what a window gives to the rows beside it, and those may fail in turn.
// A check that each number follows the one before then loses one group in each round, and with an
// attempt for each round the job would take quadratic time.
//
// Such rounds are run here instead. The window's input is kept in memory, and each round takes only
// the rows whose values can have changed through the steps that can fail them. That finds the same
// failures in the same rounds as whole attempts would, so the dead letters are the same.
#pragma once

#include <memory>

namespace headrace {

struct FailedGroups;
struct TaskContext;

/// Returns all groups that would fail in the attempts after those that `task` knows of. It
/// finds none unless groups act on each other through just one window, whose input fits in memory.
/// An attempt must have read all of the task's files.
std::unique_ptr<FailedGroups> follow_cascade(TaskContext& task);

}  // namespace headrace
