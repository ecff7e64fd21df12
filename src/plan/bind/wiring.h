// The names that join nodes: in a pipeline, or in the body of one composition.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "plan/graph.h"

namespace headrace {

/// "node.port" as its two parts. The port may be empty.
std::pair<std::string_view, std::string_view> split_reference(std::string_view reference);

/// The nodes' indices, each after those that it reads, and otherwise as written. Raises for a bad
/// or repeated name, an input that is neither a node nor one of `ports`, and a cycle.
std::vector<std::size_t> binding_sequence(std::span<const Node> nodes, std::span<const Name> ports);

}  // namespace headrace
