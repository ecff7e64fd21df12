// Sharing out what has crossed among the tasks of the stage that takes it.
#pragma once

#include <map>
#include <vector>

#include "cluster/job.h"

namespace headrace::cluster {

/// Orders the tasks that run one step. Task i of a stage has place 2i + 1, which leaves room
/// between them for those that finish the groups at their seams.
using Place = std::size_t;

/// By Exchange: all that had rows.
using Deliveries = std::map<StepId, std::map<Place, Sent>>;

struct PlacedTask {
  Place place = 0;
  Task task;
};

/// For a stage without a Source. There is at least one, unless it is a stage of seams.
std::vector<PlacedTask> assign_tasks(const PlannedJob& planned, StageId stage,
                                     Deliveries& deliveries);

}  // namespace headrace::cluster
