#pragma once

#include <cstdint>

namespace headrace {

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

}  // namespace headrace
