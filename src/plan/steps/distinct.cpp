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

std::optional<Crossing> Distinct::crossing(std::size_t /*input*/) const {
  if (grouped) return std::nullopt;
  return Crossing{Crossing::Kind::Hash, keys};
}

}  // namespace headrace
