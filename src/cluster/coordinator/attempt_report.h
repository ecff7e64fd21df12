// What the tasks of one attempt have reported, added up.
#pragma once

#include <vector>

#include "cluster/job.h"
#include "plan/explain/placement.h"

namespace headrace::cluster {

class AttemptReport {
 public:
  explicit AttemptReport(const PlannedJob& planned);

  /// The results of a stage come in row sequence, unless it is scattered.
  void add(const Task& task, const TaskResult& result);
  void add_seconds(StageId stage, double seconds);

  /// Raises if more rows have passed a RowCap than it allows.
  void check_row_caps() const;

  RunResult totals;
  Warnings warnings;
  /// By the ids of the distributed plan.
  Measurements measurements;
  std::vector<Placement::Work> stages;

 private:
  const PlannedJob* planned_;
};

}  // namespace headrace::cluster
