// A task that starts in the middle of a text file does not know how many rows come before. It
// numbers its rows from its byte offset, which keeps them apart and in sequence. The true numbers
// follow from the tasks' counts, and are put in only where a number is shown.
#pragma once

#include <cstdint>
#include <map>

#include "column/batch.h"

namespace headrace::cluster {

struct Renumbering {
  /// From the packed Origin that a split's rows follow, to the one that they truly follow.
  std::map<std::int64_t, std::int64_t> starts;

  Origin of(Origin provisional) const;
  /// For an Int column of packed origins.
  void apply(Batch& batch, ColumnId origins) const;
};

}  // namespace headrace::cluster
