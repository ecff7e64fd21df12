#include "plan/steps/synthesize.h"

namespace headrace {

std::string Synthesize::describe(const ColumnCatalog& columns) const {
  return "add a row for each trigger of " + columns.names(triggers);
}

std::vector<ColumnSet> Synthesize::narrow(const ColumnSet& wanted, bool /*keep_failures*/) {
  std::erase_if(outputs, [&](const Output& output) { return !wanted.contains(output.id); });
  ColumnSet needs = wanted;
  needs.insert(ColumnSet(triggers));
  for (const Output& output : outputs) {
    needs.erase(output.id);
    needs.insert(ColumnSet(output.from));
  }
  return {needs};
}

}  // namespace headrace
