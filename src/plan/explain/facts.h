// What every form of a plan says, worked out once.
#pragma once

#include <string>
#include <vector>

#include "plan/explain/explain.h"
#include "plan/stages.h"

namespace headrace {

/// What a Source builds, and what it was told to skip.
struct ReadFacts {
  std::vector<std::string> built;
  std::vector<std::string> only_checked;
  std::vector<std::string> filters;
};

struct PlanFacts {
  PlanFacts(const Plan& plan, const ExplainOptions& options);

  unsigned width(std::size_t stage) const;
  std::vector<std::string> key_names(const Crossing& crossing) const;

  const Plan& plan;
  const ExplainOptions& options;
  StageGraph graph;
  /// By node, for each Source that is read.
  std::vector<std::optional<ReadFacts>> reads;
};

std::string_view crossing_name(Crossing::Kind kind);

}  // namespace headrace
