// Whether the table that grows night by night equals that of one run over all files.
#pragma once

#include "plan/increment/increment.h"

namespace headrace {

struct Read;

struct Growth {
  /// The Reads whose rows the new ones are joined with, and which therefore must not change.
  std::vector<const Read*> lookups;
  /// Which of two rows with one key wins depends on the sequence of their files.
  bool follows_file_sequence = false;
  /// In a full run, the Sink's rows would not come night after night.
  bool is_reordered = false;
};

/// Raises for a node that would give another result, unless a `per_run` names it.
Growth check_growth(const Plan& plan);

}  // namespace headrace
