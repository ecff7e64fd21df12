#pragma once

#include <string>
#include <vector>

#include "column/type.h"

namespace headrace {

/// A column's type as Arrow has it, which says more than a `Type`. See `types.h`.
struct StoredType {
  /// What its values are read as. `Any` stands for a type that Headrace lacks.
  Kind kind = Kind::Null;
  /// As in the Arrow C data interface. For a dictionary, that of its values.
  std::string format = "n";
  /// Empty unless it is a dictionary.
  std::string index_format = {};
  int precision = 0;
  int scale = 0;
  std::string name = {};
  bool nullable = true;
  std::vector<StoredType> children = {};
};

}  // namespace headrace
