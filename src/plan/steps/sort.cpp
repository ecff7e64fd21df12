#include "plan/steps/sort.h"

#include "base/strings.h"

namespace headrace {

std::string Sort::describe(const ColumnCatalog& columns) const {
  std::string text = "sort by " + describe_order(keys, columns);
  if (top) text += ", keeping the top " + counted(*top, "row");
  return text;
}

std::vector<ColumnSet> Sort::narrow(const ColumnSet& wanted, bool /*keep_failures*/) {
  ColumnSet needs = wanted;
  for (const SortKey& key : keys) needs.insert(key.column);
  return {needs};
}

}  // namespace headrace
