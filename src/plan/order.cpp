#include "plan/order.h"

#include <utility>

namespace headrace {

Order Order::dropped(OrderLoss loss) const {
  return {.per_file = per_file, .lost = keys.empty() ? lost : std::move(loss)};
}

std::optional<std::vector<SortKey>> Order::prefix_of(std::span<const ColumnId> columns) const {
  const ColumnSet wanted(columns);
  if (wanted.size() > keys.size()) return std::nullopt;
  std::vector<SortKey> prefix(keys.begin(), keys.begin() + wanted.size());
  for (const SortKey& key : prefix) {
    if (!wanted.contains(key.column)) return std::nullopt;
  }
  return prefix;
}

}  // namespace headrace
