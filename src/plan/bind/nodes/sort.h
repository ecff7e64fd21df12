#pragma once

#include "plan/bind/binder.h"

namespace headrace {

/// Sorts all rows of `stream` by fields of `names`, after dropping those with a null where a field
/// says `null_order: drop`. `key` is the setting that lists them.
void add_sort(const Binder& binder, std::span<const SortField> by, std::string_view key,
              const Schema& names, Stream& stream);

}  // namespace headrace
