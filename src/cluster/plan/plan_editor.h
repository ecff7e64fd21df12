// The edits by which a whole plan becomes a distributed one.
#pragma once

#include <optional>
#include <vector>

#include "plan/plan.h"
#include "plan/steps/exchange.h"

namespace headrace::cluster {

/// A step's output, and how its rows are spread over the tasks of its stage.
struct Distribution {
  StepId step = 0;
  StageId stage = 0;
  bool is_one_task = false;
  bool is_in_caller = false;
  /// The rows were spread by hash, and so have lost their sequence across tasks.
  bool is_scattered = false;
  /// For each of these keys, one task has all rows of a group.
  std::vector<ColumnSet> whole_groups = {};
  /// Some of the rows come from the tasks of a stage of seams.
  bool has_seams = false;
  /// The step that reads them must wait for other work of this same stage.
  bool is_held = false;

  bool has_whole_groups(std::span<const ColumnId> keys) const;
};

/// Builds the new schedule. Every step that it adds belongs to the node of the current step.
class PlanEditor {
 public:
  explicit PlanEditor(Plan whole);

  Plan take() && { return std::move(plan_); }
  void begin(StepId current) { current_ = current; }
  /// Valid until a step is added.
  Step& step(StepId id) { return plan_.steps[id]; }
  ColumnId new_sequence_column();
  StageId new_stage() { return stages_++; }

  /// Schedules the current step, in the stage of its last input.
  Distribution place(const std::vector<Distribution>& inputs);
  /// The same, with another operation in place of its own.
  Distribution place_as(Operation operation, const Distribution& from, const ColumnSet& takes);
  /// A new step in the stage of `from`. Without `gives`, it gives what it takes.
  Distribution add(Distribution from, Operation operation, const ColumnSet& takes,
                   const std::optional<ColumnSet>& gives = {});
  /// A new Exchange, into `to` or else into a new stage.
  Distribution cross(const Distribution& from, const ColumnSet& columns, Exchange exchange,
                     std::optional<StageId> to = {});

 private:
  Plan plan_;
  StepId current_ = 0;
  StageId stages_ = 0;
};

}  // namespace headrace::cluster
