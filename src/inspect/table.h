// A few rows, for a person to look at.
#pragma once

#include <string>
#include <vector>

#include "column/value.h"

namespace headrace {

struct Table {
  struct Heading {
    std::string name;
    /// As a schema spells it. Empty if there is none to show.
    std::string type;
  };

  std::vector<Heading> columns;
  /// Each has a value for every column.
  std::vector<std::vector<Value>> rows;
};

/// Aligned for a terminal, with control characters escaped and long values cut. Text that could be
/// taken for null, or that has spaces at an end, is in quotes.
std::string table_text(const Table& table);

}  // namespace headrace
