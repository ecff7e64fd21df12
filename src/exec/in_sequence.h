#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "exec/operator.h"

namespace headrace {

/// What must happen to some rows after all earlier rows have had their turn.
using Turn = std::move_only_function<void()>;

/// An operator that calls `prepare` on all workers, with at least one batch each time, and runs
/// what that returns one at a time and in row sequence. If no row came, it calls `if_empty`.
std::unique_ptr<Operator> make_in_turns(std::function<Turn(std::vector<Batch>)> prepare,
                                        std::function<void()> if_empty = {});

/// An operator that shows `take` each batch, one at a time and in row sequence.
std::unique_ptr<Operator> make_in_sequence(std::function<void(const Batch&)> take,
                                           std::function<void()> if_empty = {});

}  // namespace headrace
