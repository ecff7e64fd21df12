// The limits on failed and missing rows, which are judged once all rows are read.
#pragma once

#include <cstdint>
#include <span>

#include "exec/failure/letters.h"

namespace headrace {

class Run;
struct Plan;

/// Raises if too great a share of the rows failed. The share is of all rows read, so it does not
/// depend on where in the input the failures lie.
void check_thresholds(Run& run, const LetterPile& letters);

/// Raises if a Source has fewer rows than its `min_rows`. `file_rows` goes by `Plan::files`.
void check_min_rows(const Plan& plan, std::span<const std::uint64_t> file_rows);

}  // namespace headrace
