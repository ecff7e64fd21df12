// Some cells have two readings, and only other cells show which is meant.
#pragma once

#include <cstddef>
#include <string>

#include "column/parse.h"

namespace headrace {

/// Says how a Source writes its values. An answer may take a pass over the files, so a reader asks
/// only when it meets a cell that needs one. Thread-safe, and an answer never changes.
class Conventions {
 public:
  virtual ~Conventions() = default;

  /// What the column's values show, in all files.
  virtual DateOrder date_order(std::size_t column) = 0;
  /// Whether some number in the file has a point that cannot be a thousands separator.
  virtual bool has_decimal_point(const std::string& file_name) = 0;
};

}  // namespace headrace
