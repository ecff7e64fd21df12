// A plan for people to read, for programs, and for Graphviz.
#pragma once

#include <string>

namespace headrace {

struct Measurements;
struct Placement;
struct Plan;

struct ExplainOptions {
  unsigned threads = 1;
  /// Of a run of this very plan, to be shown beside it.
  const Measurements* measured = nullptr;
  /// Set if the plan is one that a cluster runs.
  const Placement* placement = nullptr;
};

std::string explain_text(const Plan& plan, const ExplainOptions& options);
/// A stable interface: keys are added, but never removed or changed.
std::string explain_json(const Plan& plan, const ExplainOptions& options);
std::string explain_dot(const Plan& plan, const ExplainOptions& options);

}  // namespace headrace
