// Running a plan on the first rows of its Sources, and what such a run cannot tell.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "plan/plan.h"

namespace headrace {

/// A sample takes at least this many rows of a Source that leads to the build side of a Combine.
inline constexpr std::uint64_t kLookupSampleRows = 1'000'000;

/// Widens the samples of lookup tables, as a Combine would otherwise miss matches that a run finds.
/// Lifts the limits on the share of failed rows, about which a sample says nothing. A bound plan
/// that reads all its rows stays as it is.
void prepare_sample(Plan& plan);

/// How the rows of one step differ from those of a whole run.
struct SampleEffect {
  /// A whole run may have more rows.
  bool is_cut = false;
  /// A whole run may have other rows before these, or between them.
  bool has_gaps = false;
  /// The step groups, sorts or joins, and did not get all its rows.
  bool is_partial = false;
  /// Set if it may give rows that a whole run does not, such as a total of some of a group's rows:
  /// the node at which that began.
  std::optional<NodeId> unfaithful_from;
};

/// By StepId, given the Sources that were not read to their end.
std::vector<SampleEffect> sample_effects(const Plan& plan, std::span<const NodeId> cut_sources);

}  // namespace headrace
