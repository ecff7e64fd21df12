// The cluster that a command runs on.
//
// For tests, `HEADRACE_FORCE_CLUSTER=N` runs a job as on N workers, without Dask or Python, and
// `HEADRACE_TASKS_RUN_TWICE=1` repeats their tasks. On any cluster, `HEADRACE_PIECE_BYTES` sets the
// size of the pieces.
#pragma once

#include <memory>

#include "cli/arguments.h"
#include "cluster/client.h"

namespace headrace::cli {

/// Null for a local run.
std::unique_ptr<ClusterClient> open_cluster(const JobArguments& job, const Graph& graph);

}  // namespace headrace::cli
