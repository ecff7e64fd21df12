// Both operators keep the first row of each key, in row sequence.
#pragma once

#include <memory>
#include <vector>

#include <span>
#include "base/memory.h"
#include "exec/operator.h"

namespace headrace {

class Run;

/// Streams while its keys fit the account. It gives the rest in `finish`. `columns` are the
/// input's.
std::unique_ptr<Operator> make_distinct(Run& run, MemoryAccount& account,
                                        std::vector<ColumnId> keys, ColumnSet columns);

/// For rows whose equal keys are neighbours. It holds only the last key.
std::unique_ptr<Operator> make_grouped_distinct(std::span<const ColumnId> keys);

}  // namespace headrace
