// What every form of a plan says, worked out once.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "plan/explain/explain.h"
#include "plan/explain/measurements.h"
#include "plan/plan.h"
#include "plan/stages.h"

namespace headrace {

struct Read;

/// What a Source builds, and what it was told to skip.
struct ReadFacts {
  std::vector<std::string> built;
  std::vector<std::string> only_checked;
  std::vector<std::string> filters;
  std::size_t file_count = 0;
  std::vector<std::string> skipped_files;
  /// What it sends, if it reads a database.
  std::string query = {};
  bool requests_order = false;
  /// Of its Delta table.
  std::optional<std::int64_t> version = {};
  /// Set if it has `new_files_only`.
  std::optional<std::vector<std::string>> new_files = {};
};

ReadFacts facts_of(const Read& read, NodeId source, const Plan& plan);

struct StageFacts {
  /// The author's nodes that have a step or their output in the stage, each after its inputs.
  std::vector<NodeId> nodes;
  unsigned width = 1;
  /// Set if the width is one.
  std::string why_narrow;
};

struct PlanFacts {
  PlanFacts(const Plan& plan, const ExplainOptions& options);

  /// The stage that a node's output is in. Nothing for a node that is not run.
  std::optional<std::size_t> home_of(NodeId node) const;
  std::vector<std::string> key_names(const Crossing& crossing) const;

  const Plan& plan;
  const ExplainOptions& options;
  StageGraph graph;
  std::vector<StageFacts> stages;
  /// By StepId.
  std::vector<bool> runs;
  /// By node, for each Source that is read. If that happens twice: the columns that either read
  /// builds, and the filters that both have.
  std::vector<std::optional<ReadFacts>> reads;
  /// By node: the rows that it is likely to give, in all its ports.
  std::vector<std::optional<double>> estimates;
  /// By node, for each Parquet or Arrow Sink: the name and the type of each column in its files.
  std::vector<std::vector<std::pair<std::string, std::string>>> stored_types;

 private:
  std::vector<bool> is_needed_;
};

std::string_view crossing_name(Crossing::Kind kind);

/// The declared columns that leave a node. A Sink's are those that it writes, under their new
/// names, and then the keys of its folders. Only their names and types have a meaning.
std::vector<Field> shown_fields(const Plan& plan, const PlannedNode::Port& port);

/// What a node did to the sort order, read off the orders that binding left before and after it.
struct OrderEffect {
  /// `None`: it got no order, and gives none.
  enum class Kind : std::uint8_t { None, Keeps, Drops, Adds };

  Kind kind = Kind::None;
  /// Follows the node's name: "writes dept".
  std::string why;
  /// How to keep an order that it drops.
  std::string fix;
  /// It makes one stream of a Source's separate files.
  bool joins_files = false;
};

OrderEffect order_effect(const Plan& plan, NodeId node);

struct NodeVolume {
  std::uint64_t rows_in = 0;
  std::uint64_t rows_out = 0;
  /// One for each port.
  std::vector<std::uint64_t> port_rows;
  /// The rows that the filters of later nodes dropped in this one, by those nodes.
  std::map<NodeId, std::uint64_t> dropped_for;
  /// For a Source: the rows that the keys of joins dropped.
  std::uint64_t dropped_by_keys = 0;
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

/// The measurements of steps, added up for the things that a plan shows.
struct Volumes {
  Volumes(const PlanFacts& facts, const Measurements& measured);

  std::vector<NodeVolume> nodes;
  std::vector<FlowVolume> stages;
  std::vector<FlowVolume> crossings;
};

}  // namespace headrace
