#pragma once

#include "exec/failure/letters.h"

namespace headrace {

class Run;

/// Stages each dead-letter file that has letters, and retires the old copy of each that has none.
/// Letters that have no file to go to are shown as a warning.
void write_letter_files(Run& run, const LetterPile& letters);

}  // namespace headrace
