// The fast way through a record. Records mostly repeat their keys, spacing and nesting, so the text
// between two values is nearly always text that has stood there before, and was checked then.
// Comparing it, and finding where each value ends, is all that is left to do.
#pragma once

#include <span>

#include "format/json/block.h"
#include "format/json/layout.h"
#include "format/json/leaves.h"

namespace headrace::json {

/// Remembers the gaps of a valid record, if its leaves are all scalars.
void learn_gaps(Text record, std::span<const Leaf> leaves, std::span<const Leaf> objects, Key& top);

/// Puts the record's values into the block's open row. Gives up, perhaps part of the way, at a gap
/// that is new, a name that repeats, an array or any fault. `record` is valid UTF-8 that
/// a `Cutter` has cut, and `attempt` a number not used before.
bool read_by_known_gaps(Text record, const Key& top, std::uint64_t attempt, TreeParser& parser,
                        Block& block);

}  // namespace headrace::json
