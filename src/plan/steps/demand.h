// How a caller takes rows from a plan, in place of a Sink's files.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "plan/plan.h"

namespace headrace {

class Operator;
class Run;

/// A step whose operator the caller brings. It is made anew each time the run starts again.
struct Demand {
  /// What it takes from each input.
  std::vector<ColumnSet> columns;
  std::function<std::unique_ptr<Operator>(Run&, const Step&)> make_operator;
  /// Whether the operator keeps rows, and so needs a share of the memory limit.
  bool takes_memory = true;
};

/// In a plan that is bound but not finished, puts the demand in the place of every Sink. Then only
/// the steps that lead to `inputs` run.
void replace_sinks(Plan& plan, Demand demand, std::vector<StepId> inputs);

}  // namespace headrace
