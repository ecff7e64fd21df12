#pragma once

#include <functional>
#include <memory>

#include "exec/operator.h"

namespace headrace {

/// An operator that shows `take` each batch, one at a time and in row sequence.
std::unique_ptr<Operator> make_in_sequence(std::function<void(const Batch&)> take);

}  // namespace headrace
