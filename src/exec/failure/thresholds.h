#pragma once

#include "exec/failure/letters.h"

namespace headrace {

class Run;

/// Raises if too great a share of the rows failed. The share is of all rows read, so it does not
/// depend on where in the input the failures lie.
/// Short of that, it warns if most rows failed.
void check_thresholds(Run& run, const LetterPile& letters);

}  // namespace headrace
