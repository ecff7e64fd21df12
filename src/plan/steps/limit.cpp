#include "plan/steps/limit.h"

#include "base/strings.h"

namespace headrace {

std::string Limit::describe(const ColumnCatalog& /*columns*/) const {
  return "limit to " + counted(rows, "row") + (stops_read ? ", then stop reading" : "");
}

std::vector<ColumnSet> Limit::narrow(const ColumnSet& wanted, bool /*keep_failures*/) {
  return {wanted};
}

}  // namespace headrace
