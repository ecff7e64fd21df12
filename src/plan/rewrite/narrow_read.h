// Says which columns a read skips, or what keeps it from skipping any.
#pragma once

#include <span>
#include <vector>

#include "plan/plan.h"

namespace headrace {

/// For a plan that has been narrowed.
class NarrowReadNotes {
 public:
  explicit NarrowReadNotes(Plan& plan) : plan_(plan) {}

  /// `downstream` are the steps that the read's rows reach. A read whose columns are all used gets
  /// no note.
  void note(StepId read, std::span<const Step* const> downstream);

 private:
  void find_uses();
  /// The columns that the step takes only because it takes whole rows.
  ColumnSet held_by(const Step& step) const;

  Plan& plan_;
  /// By StepId: `Step::wanted` and `Step::needs` as they would be if no step took whole rows. They
  /// are empty until a note depends on them.
  std::vector<ColumnSet> wanted_;
  std::vector<std::vector<ColumnSet>> needs_;
};

}  // namespace headrace
