#include "plan/steps/merge.h"

#include "base/strings.h"

namespace headrace {

std::string Merge::describe(const ColumnCatalog& /*columns*/) const {
  return formatted("merge {}, as listed", counted(input_count, "input"));
}

std::vector<ColumnSet> Merge::narrow(const ColumnSet& wanted, bool /*keep_failures*/) {
  std::erase_if(outputs, [&](const Output& output) { return !wanted.contains(output.id); });
  std::vector<ColumnSet> needs(input_count);
  for (const Output& output : outputs) {
    for (std::size_t input = 0; input < input_count; ++input)
      needs[input].insert(output.from[input]);
  }
  return needs;
}

}  // namespace headrace
