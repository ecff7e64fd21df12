// From a Combine's `where` to a chain of joins, each of which adds one input to the driver.
#pragma once

#include <cstddef>
#include <vector>

#include "plan/bind/binder.h"
#include "plan/steps/join.h"

namespace headrace {

struct JoinLink {
  std::size_t input = 0;
  std::vector<JoinCondition> conditions;
  /// What can fail and is written before any comparison between the two sides. It is computed on
  /// each row of its own side, ahead of the join, and the conditions read the results.
  cxl::Statements driver_statements;
  cxl::Statements build_statements;
  /// The keys, as the driver has them.
  std::vector<DriverLabel::Key> keys;
  /// A later link reads this one's input.
  bool feeds_later = false;
};

/// `scope` holds the inputs, no two of which share a column.
std::vector<JoinLink> link_inputs(const Binder& binder, const CombineSpec& spec,
                                  const cxl::Scope& scope, std::size_t driver,
                                  const cxl::ExprPtr& where);

}  // namespace headrace
