#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

namespace headrace {

/// In the sequence of the alternatives of `Node::spec`.
enum class NodeKind : std::uint8_t {
  Source,
  Transform,
  Aggregate,
  Route,
  Merge,
  Combine,
  Reshape,
  Cull,
  Sort,
  Limit,
  Function,
  Composition,
  Sink,
};

/// The node's `type` in YAML and in the plan's JSON.
constexpr std::string_view node_kind_name(NodeKind kind) {
  constexpr std::array kNames = {"source",   "transform",   "aggregate", "route", "merge",
                                 "combine",  "reshape",     "cull",      "sort",  "limit",
                                 "function", "composition", "sink"};
  return kNames.at(std::to_underlying(kind));
}

}  // namespace headrace
