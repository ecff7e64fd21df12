// Checking the `as_of` of a Combine.
#pragma once

#include "cxl/check.h"
#include "plan/graph.h"
#include "plan/steps/join.h"

namespace headrace {

struct CheckedAsOf {
  /// Of the driver's time with the build side's, as the Join's one Bound.
  cxl::ExprPtr comparison;
  AsOf as_of;
};

/// `build` is the build side as `scope` has it.
CheckedAsOf check_as_of(const CombineSpec::AsOf& spec, const cxl::Scope& scope,
                        const Schema& build);

}  // namespace headrace
