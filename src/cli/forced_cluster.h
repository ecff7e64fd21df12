// For tests, `HEADRACE_FORCE_CLUSTER=N` runs a job as on N workers, without Dask or Python.
// `HEADRACE_PIECE_BYTES` sets the size of its pieces, and `HEADRACE_TASKS_RUN_TWICE=1` repeats
// them.
#pragma once

#include <memory>
#include <optional>

#include "cli/arguments.h"
#include "cluster/cluster.h"

namespace headrace::cli {

struct ForcedCluster {
  ClusterOptions options;
  std::unique_ptr<TaskRunner> runner;
};

std::optional<ForcedCluster> forced_cluster(const JobArguments& job);

}  // namespace headrace::cli
