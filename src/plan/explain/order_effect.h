// What a node did to the sort order, read off the orders that binding left before and after it.
#pragma once

#include <cstdint>
#include <string>

#include "plan/plan.h"

namespace headrace {

struct OrderEffect {
  /// `None`: it got no order, and gives none.
  enum class Kind : std::uint8_t { None, Keeps, Drops, Adds };

  Kind kind = Kind::None;
  /// Follows the node's name: "writes dept".
  std::string why;
  /// How to keep an order that it drops.
  std::string fix;
  /// It makes one stream of a Source's separate files.
  bool joins_files = false;
};

OrderEffect order_effect(const Plan& plan, NodeId node);

}  // namespace headrace
