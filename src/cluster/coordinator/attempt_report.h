// What the tasks of one attempt have reported, added up.
#pragma once

#include <map>
#include <string>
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
  /// Each once. Rows are counted only for a run that has ended.
  std::vector<Diagnostic> warnings(bool has_ended) const;

  RunResult totals;
  /// By the ids of the distributed plan.
  Measurements measurements;
  std::vector<Placement::Work> stages;

 private:
  void add(const Tally& tally);

  const PlannedJob* planned_;
  std::vector<Diagnostic> warnings_;
  std::map<std::pair<StepId, std::string>, Tally> tallies_;
};

}  // namespace headrace::cluster
