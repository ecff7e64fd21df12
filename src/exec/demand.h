// How a caller takes rows from a plan, in place of a Sink's files.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "exec/operator.h"
#include "plan/plan.h"

namespace headrace {

class Run;

/// A step whose operator the caller brings. It is made anew each time the run starts again.
struct Demand final : Operation {
  /// What it takes from each input.
  std::vector<ColumnSet> columns;
  std::function<std::unique_ptr<Operator>(Run&, const Step&)> make_operator;
  /// Whether the operator keeps rows, and so needs a share of the memory limit.
  bool takes_memory = true;

  std::string describe(const ColumnCatalog& /*columns*/) const override {
    return "hand rows to the caller";
  }
  std::vector<ColumnSet> narrow(const ColumnSet& /*wanted*/, bool /*keep_failures*/) override {
    return columns;
  }
  bool streams(std::size_t /*input*/) const override { return !takes_memory; }
  bool holds_rows() const override { return takes_memory; }
};

/// In a plan that is bound but not finished, puts the demand in the place of every Sink. Then only
/// the steps that lead to `inputs` run.
void replace_sinks(Plan& plan, Demand demand, std::vector<StepId> inputs);

}  // namespace headrace
