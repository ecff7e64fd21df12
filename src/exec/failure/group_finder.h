#pragma once

#include <vector>

#include "column/batch.h"
#include "exec/failure/rejections.h"
#include "plan/plan.h"

namespace headrace {

/// Tells which groups a failed row takes with it.
class GroupFinder {
 public:
  explicit GroupFinder(const Plan& plan);

  /// `batch` is one that the step rejects rows of.
  std::vector<GroupId> groups_of(StepId id, const Batch& batch, Row row) const;

 private:
  const Plan& plan_;
  /// For each step, the Gates that its rows have passed or, for a Source, will pass.
  std::vector<std::vector<const Step*>> gates_;
};

}  // namespace headrace
