#include "plan/steps/exchange.h"

#include "base/strings.h"

namespace headrace {

std::string Exchange::describe(const ColumnCatalog& /*columns*/) const {
  if (route == Route::Seams) return formatted("finish the groups at the seams of stage {}", from);
  if (route == Route::Groups) return formatted("take whole groups from stage {}", from);
  return formatted("take rows from stage {}", from);
}

InputNeed Exchange::need(std::size_t /*input*/) const {
  if (route == Route::Broadcast) return {Need::Everywhere, {}, Buffering::Consumes};
  if (route == Route::Gather) return {Need::AllRows, {}, Buffering::Consumes};
  if (route == Route::Hash) return {Need::Groups, keys, Buffering::Consumes};
  return {Need::Ranges, order.empty() ? keys : column_ids(order), Buffering::Consumes};
}

}  // namespace headrace
