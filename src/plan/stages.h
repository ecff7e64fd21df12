// A plan cut at its crossings. Within a stage, each piece of output is made from one piece of
// input. The executor wires its workers by these stages, a cluster makes a round of tasks of each,
// and `explain` prints them.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "plan/plan.h"
#include "plan/steps/exchange.h"

namespace headrace {

/// A step at which rows cross is in two stages: among the `steps` of the one that feeds it, and
/// among the `inputs` or `broadcasts` of the one that its output starts.
struct PlannedStage {
  /// Its pieces come from a Read, or from `inputs`.
  std::optional<StepId> read = {};
  std::vector<StepId> inputs = {};
  /// The Exchanges that give each of its tasks all their rows.
  std::vector<StepId> broadcasts = {};
  /// The steps that take its rows, each after its inputs.
  std::vector<StepId> steps = {};

  /// Set if it keeps only one worker busy, whatever the size of its input.
  std::string why_narrow = {};

  // On a cluster.

  /// It runs in the calling process.
  bool runs_here = false;
  /// Its tasks get their rows by hash. In any other stage, the rows of one task after another are
  /// in row sequence.
  bool scattered = false;
  /// It finishes the groups that this Aggregate set aside, and takes them through the steps that
  /// follow. So its tasks' rows belong between those of the Aggregate's own stage.
  std::optional<StepId> seams_of = {};

  StepId first() const { return read ? *read : inputs.front(); }
};

struct PlannedCrossing {
  StageId from;
  StageId to;
  StepId step;
  std::size_t input;
  Crossing crossing;
};

struct StageGraph {
  /// Each after those that it reads.
  std::vector<PlannedStage> stages;
  std::vector<PlannedCrossing> crossings;
  /// For each step that runs, the stage that its output is in.
  std::vector<StageId> stage_of;

  /// The steps that a stage is shown with: where its rows come from, then those that take them.
  std::vector<StepId> members(StageId stage) const;
};

/// Threads share memory, so their rows cross inside any step that blocks or regroups. The tasks of
/// a cluster share none, and theirs cross only at the plan's Exchanges.
enum class Workers : std::uint8_t { Threads, Tasks };

StageGraph cut_stages(const Plan& plan, Workers workers = Workers::Threads);

/// Why a cluster gives a Read to one task, or nothing if it can be shared out.
std::string why_one_reader(const Plan& plan, const Step& read);

/// The author's nodes that have a step in the stage, each once.
std::vector<NodeId> nodes_of(const Plan& plan, const StageGraph& graph, StageId stage);

}  // namespace headrace
