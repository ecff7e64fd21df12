#pragma once

#include <vector>

#include "plan/plan.h"

namespace headrace {

/// The declared columns that leave a node. A Sink's are those that it writes, under their new
/// names, and then the keys of its folders. Only their names and types have a meaning.
std::vector<Field> shown_fields(const Plan& plan, const PlannedNode::Port& port);

}  // namespace headrace
