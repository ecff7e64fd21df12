#pragma once

#include <functional>
#include <memory>

#include "exec/operator.h"

namespace headrace {

/// An operator that shows `take` each batch, one at a time and in row sequence. If no row came, it
/// calls `if_empty`.
std::unique_ptr<Operator> make_in_sequence(std::function<void(const Batch&)> take,
                                           std::function<void()> if_empty = {});

}  // namespace headrace
