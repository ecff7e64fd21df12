// How an Aggregate finds its groups, from its input's order and files.
#pragma once

#include <span>

#include "plan/bind/binder.h"
#include "plan/steps/aggregate.h"

namespace headrace {

/// Sets the step's method, keys, files and sequence of groups, and notes the choice in the node.
/// Raises CXL0419 if streaming is required and not possible.
void choose_method(const Binder& binder, const AggregateSpec& spec, const Stream& input,
                   std::span<const Field> keys, Aggregate& aggregate);

/// The order that can be proved of the step's output.
Order order_after(const Binder& binder, const Order& input, const Aggregate& aggregate);

}  // namespace headrace
