#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "column/column.h"

namespace headrace {

/// Code of the author's, which the engine can call but not read.
class FunctionBody {
 public:
  virtual ~FunctionBody() = default;

  /// Gets one column for each field that it reads, and returns one for each that it writes, row for
  /// row. Many threads may call it at once. An exception ends the run.
  virtual std::vector<Column> call(std::span<const Column> reads, std::size_t rows) const = 0;
};

}  // namespace headrace
