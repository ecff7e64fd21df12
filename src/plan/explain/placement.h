// How a cluster runs a plan, where that differs from what its steps say of one machine.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "plan/explain/measurements.h"
#include "plan/stages.h"

namespace headrace {

struct Placement {
  /// The rows that entered a stage.
  struct Work {
    /// Each is a task's.
    PieceSizes pieces;
    std::map<std::string, std::uint64_t> rows_by_worker;
  };
  struct Stage {
    std::uint64_t tasks = 1;
    /// How many workers it keeps busy, and why that is one, if it is.
    unsigned width = 1;
    std::string why_narrow = {};
    Work measured = {};
  };
  /// All that passed through the scheduler, both ways.
  struct Traffic {
    std::uint64_t rounds = 0;
    std::uint64_t tasks = 0;
    std::uint64_t bytes = 0;
  };

  StageGraph graph;
  std::vector<Stage> stages = {};
  std::uint64_t workers = 1;
  unsigned threads = 1;
  /// Files, and stretches of files.
  std::uint64_t input_pieces = 0;
  std::vector<Diagnostic> warnings = {};
  /// Measured.
  Traffic traffic = {};

  std::uint64_t tasks() const {
    std::uint64_t sum = 0;
    for (const Stage& stage : stages) sum += stage.tasks;
    return sum;
  }
};

}  // namespace headrace
