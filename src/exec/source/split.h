#pragma once

#include <cstddef>
#include <optional>

#include "format/reader.h"

namespace headrace {

/// A part of one input file that a task reads. By default it is the whole file.
struct Split {
  /// An index into `Plan::files`.
  std::size_t file = 0;
  FileSplit range = {};
  /// The file is known to be out of order, so it is sorted as it is read.
  bool repaired = false;
  /// Set by the reader of a text file, once it has read the split to its end.
  std::optional<SplitEnd> end = {};
};

}  // namespace headrace
