#pragma once

#include "plan/step.h"

namespace headrace {

/// Stands after a Source whose rows fail together, and dead-letters the rest of each group in which
/// an earlier attempt saw a row fail. Rows of one key are neighbours here.
struct Gate {
  /// The correlation key. Without one, a group is a file.
  std::vector<Field> key;

  std::string describe(const ColumnCatalog& /*columns*/) const {
    return key.empty() ? "reject files that have a failed row"
                       : "reject groups that have a failed row";
  }
  std::vector<ColumnSet> narrow(const ColumnSet& wanted, bool /*keep_failures*/) {
    ColumnSet needs = wanted;
    for (const Field& field : key) needs.insert(field.id);
    return {needs};
  }
  static bool can_fail() { return true; }
  InputNeed need(std::size_t /*input*/) const {
    return {key.empty() ? Need::AnyRows : Need::Runs, column_ids(key)};
  }
};

}  // namespace headrace
