// The measurements of steps, added up for the things that a plan shows.
#pragma once

#include <map>
#include <vector>

#include "plan/explain/facts.h"
#include "plan/explain/measurements.h"

namespace headrace {

struct NodeVolume {
  std::uint64_t rows_in = 0;
  std::uint64_t rows_out = 0;
  /// One for each port.
  std::vector<std::uint64_t> port_rows;
  /// The rows that the filters of later nodes dropped in this one, by those nodes.
  std::map<NodeId, std::uint64_t> dropped_for;
  double busy_seconds = 0;
  std::uint64_t bytes_spilled = 0;
  BodyMeasurements body;
};

/// Of a stage or a crossing.
struct FlowVolume {
  /// For a stage, by the clock. For a crossing, its step's time summed over the workers.
  double seconds = 0;
  /// What a stage read from files or got from crossings, or what went into a crossing.
  std::uint64_t bytes = 0;
  std::uint64_t bytes_spilled = 0;
  PieceSizes pieces;
  /// Only for a stage.
  WorkTime work = {};
};

struct Volumes {
  Volumes(const PlanFacts& facts, const Measurements& measured);

  std::vector<NodeVolume> nodes;
  std::vector<FlowVolume> stages;
  std::vector<FlowVolume> crossings;
};

}  // namespace headrace
