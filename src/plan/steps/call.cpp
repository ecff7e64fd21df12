#include "plan/steps/call.h"

#include "base/strings.h"

namespace headrace {

ColumnSet Call::written() const {
  ColumnSet ids;
  for (const Field& field : writes) ids.insert(field.id);
  return ids;
}

std::string Call::describe(const ColumnCatalog& columns) const {
  if (opaque) return "call an opaque body on whole records";
  return formatted("call a {}body on {}, giving {}", pure ? "pure " : "", columns.names(reads),
                   join(Schema{writes}.names()));
}

std::vector<ColumnSet> Call::narrow(const ColumnSet& wanted, bool /*keep_failures*/) {
  ColumnSet needs = wanted;
  for (const Field& field : writes) needs.erase(field.id);
  needs.insert(ColumnSet(reads));
  return {needs};
}

}  // namespace headrace
