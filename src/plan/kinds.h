// The kinds of node and of join, which a graph and its plan share.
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
  Sql,
  Composition,
  Sink,
};

/// The node's `type` in YAML and in the plan's JSON.
constexpr std::string_view node_kind_name(NodeKind kind) {
  constexpr std::array kNames = {"source",   "transform", "aggregate",   "route", "merge",
                                 "combine",  "reshape",   "cull",        "sort",  "limit",
                                 "function", "sql",       "composition", "sink"};
  return kNames.at(std::to_underlying(kind));
}

/// Which rows of several inputs with the same fields go on.
struct SetOperation {
  enum class Kind : std::uint8_t { Union, Intersect, Except };
  Kind kind = Kind::Union;
  /// Otherwise each row leaves once.
  bool keeps_repeats = true;

  bool operator==(const SetOperation&) const = default;
};

/// Which rows a join gives. The driver is its left side, and the build side its right.
enum class JoinKind : std::uint8_t {
  Inner,  ///< The pairs that match.
  Left,   ///< Also each driver row without a match, in its place and with nulls.
  Right,  ///< Also each build row without a match, after all others and with nulls.
  Full,   ///< Also both.
  Semi,   ///< Each driver row that has a match, once.
  Anti,   ///< Each driver row that has none.
};

constexpr bool keeps_unpaired_driver(JoinKind kind) {
  return kind == JoinKind::Left || kind == JoinKind::Full || kind == JoinKind::Anti;
}
constexpr bool keeps_unpaired_build(JoinKind kind) {
  return kind == JoinKind::Right || kind == JoinKind::Full;
}
/// Whether the output has only the driver's columns.
constexpr bool only_filters(JoinKind kind) {
  return kind == JoinKind::Semi || kind == JoinKind::Anti;
}

/// Where an as-of join looks for a driver row's match: among the build rows up to its time, from
/// its time on, or on both sides.
enum class AsOfDirection : std::uint8_t { Backward, Forward, Nearest };

constexpr std::string_view direction_name(AsOfDirection direction) {
  constexpr std::array kNames = {"backward", "forward", "nearest"};
  return kNames.at(std::to_underlying(direction));
}

}  // namespace headrace
