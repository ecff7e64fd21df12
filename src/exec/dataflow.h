#pragma once

#include <cstdint>
#include <vector>

namespace headrace {

class Run;

/// Finishes each step of the plan in turn, pushing its rows through the steps that stream them.
/// Returns the rows that left each step.
std::vector<std::uint64_t> run_steps(Run& run);

}  // namespace headrace
