#include "plan/steps/distinct.h"

namespace headrace {

std::string Distinct::describe(const ColumnCatalog& columns) const {
  return "distinct by " + columns.names(keys) + (grouped ? ", one group at a time" : "");
}

std::vector<ColumnSet> Distinct::narrow(const ColumnSet& wanted, bool /*keep_failures*/) {
  ColumnSet needs(keys);
  needs.insert(wanted);
  return {needs};
}

}  // namespace headrace
