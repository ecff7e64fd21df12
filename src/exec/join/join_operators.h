// The operators of the steps in `plan/steps/join.h`.
#pragma once

#include <memory>

#include "base/diagnostic.h"
#include "exec/operator.h"

namespace headrace {

class Run;
struct PlannedNode;
struct Step;

std::unique_ptr<Operator> make_join(Run& run, const Step& step);
std::unique_ptr<Operator> make_pick_match(Run& run, const Step& step);
std::unique_ptr<Operator> make_collect_matches(Run& run, const Step& step);
std::unique_ptr<Operator> make_row_cap(Run& run, const Step& step);

/// E325.
Diagnostic row_cap_exceeded(const PlannedNode& node, std::uint64_t max_rows);

}  // namespace headrace
