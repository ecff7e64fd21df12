// The sort order that the planner can prove, and why it has none.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/span.h"
#include "column/schema.h"

namespace headrace {

struct OrderLoss {
  std::string node;
  std::string why;  ///< Follows the node's name: "writes dept".
  std::string fix;
  Span span;
};

struct Order {
  std::vector<SortKey> keys;
  /// The rows are still those of a Source's separate files, and `keys` hold within each file only.
  bool per_file = false;
  /// Set while there are no keys because a node dropped them.
  std::optional<OrderLoss> lost;

  /// After a node that keeps no order. If there was none to lose, the earlier reason stands.
  Order dropped(OrderLoss loss) const;
  /// The same after a node that also mixes the rows of separate files.
  Order mixed(OrderLoss loss) const { return {.lost = dropped(std::move(loss)).lost}; }

  /// The front of the order, if that is exactly `columns` in some sequence: then rows that are
  /// equal in those columns are neighbours.
  std::optional<std::vector<SortKey>> prefix_of(std::span<const ColumnId> columns) const;
};

}  // namespace headrace
