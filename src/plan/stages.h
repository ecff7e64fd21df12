// A plan cut at its crossings. Within a stage, each piece of output is made from one piece of
// input.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "plan/plan.h"

namespace headrace {

struct PlannedStage {
  /// A step is in two stages where rows cross inside it: in the one that feeds it, and the one that
  /// its output starts.
  struct Member {
    StepId step;
    /// The input that ends here, if the step's output is in another stage.
    std::optional<std::size_t> ending_input;
  };

  /// The first one makes the pieces.
  std::vector<Member> members;
  /// All its rows are one piece, so only one worker can be busy.
  bool single_piece = false;
};

struct PlannedCrossing {
  std::size_t from;
  std::size_t to;
  StepId step;
  std::size_t input;
  Crossing crossing;
};

struct StageGraph {
  std::vector<PlannedStage> stages;
  std::vector<PlannedCrossing> crossings;
  /// For each step that runs, the stage that its output is in.
  std::vector<std::size_t> stage_of;
};

StageGraph cut_stages(const Plan& plan);

/// The author's nodes that have a step in the stage, each once.
std::vector<NodeId> nodes_of(const Plan& plan, const PlannedStage& stage);

}  // namespace headrace
