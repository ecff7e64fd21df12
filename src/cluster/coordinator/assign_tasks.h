// Sharing out what has crossed among the tasks of the stage that takes it.
#pragma once

#include <map>
#include <vector>

#include "cluster/job.h"

namespace headrace::cluster {

/// By Exchange: what each task that had rows for it has sent.
using Deliveries = std::map<StepId, std::map<Slot, Sent>>;

/// Makes the tasks of a stage without a Source. There is at least one, unless it is a stage of
/// seams.
std::vector<Task> assign_tasks(const PlannedJob& planned, StageId stage, Deliveries& deliveries);

}  // namespace headrace::cluster
