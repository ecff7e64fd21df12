#pragma once

#include "plan/bind/binder.h"

namespace headrace {

/// Whether a sort by `keys` can be left out, because the proven order already satisfies it. Notes
/// the answer in the plan. This rule runs during binding, where the order is known.
bool is_already_sorted(const Binder& binder, const Stream& input, std::span<const SortKey> keys);

}  // namespace headrace
