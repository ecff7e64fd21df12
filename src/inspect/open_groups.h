// How many groups an Aggregate has open, as the rows of a run reach it.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "exec/run_options.h"
#include "plan/planner.h"

namespace headrace {

/// A group is open from its first row. Under streaming it closes with its last row, and under hash
/// aggregation when the input ends.
///
/// This runs what leads to the Aggregate `node`, and gives a count for each of the first
/// `most_rows` rows. It writes no file.
std::vector<std::uint32_t> count_open_groups(const Graph& graph, std::string_view node,
                                             std::size_t most_rows, const PlanOptions& planning,
                                             RunOptions options);

}  // namespace headrace
