// The result of a comparison by key, for a person to read.
#pragma once

#include <string>

#include "inspect/diff/diff.h"

namespace headrace::comparison {

/// Whole lines about the rows that were removed, added and changed. `by_key` is the result's.
std::string describe_by_key(const DiffResult& result, const DiffResult::ByKey& by_key,
                            const SideNames& names);

}  // namespace headrace::comparison
