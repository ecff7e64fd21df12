// Specs written back in the dialect's keys, for `to_yaml`.
#pragma once

#include <span>

#include "api/node.h"

namespace headrace::api {

/// The `type` and the `config` of a node that has a spec. Raises if
/// its code has no spelling in CXL.
Map entry_of(const FrameNode& node);

/// As the items of a `sort_order`.
List sort_items(std::span<const SortField> fields);

}  // namespace headrace::api
