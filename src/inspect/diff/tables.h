// Comparing rows that a program holds.
#pragma once

#include <array>
#include <memory>

#include "inspect/diff/diff.h"

namespace headrace {

class MemoryTable;

struct TableSides {
  /// A side that has none is the file at its path.
  std::array<std::shared_ptr<const MemoryTable>, 2> tables;
  /// Numbers must also have the same type and spelling: 1 is then not 1.0, nor 1.0 1.00, nor 0 -0.
  bool exact = false;
};

/// As `diff`, but never for `Equality::Bytes`.
DiffResult diff_tables(const DiffRequest& request, const TableSides& sides,
                       const RunOptions& options);

}  // namespace headrace
