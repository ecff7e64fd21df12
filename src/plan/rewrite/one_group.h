#pragma once

#include "plan/bind/binder.h"

namespace headrace {

/// Whether a step that works on groups of `keys` may hold one at a time, because the proven order
/// makes each group's rows neighbours. Notes the answer in the plan. `what` is "the window" or
/// such. This rule runs during binding, where the order is known.
bool holds_one_group(const Binder& binder, const Stream& input, std::span<const ColumnId> keys,
                     std::string_view what);

}  // namespace headrace
