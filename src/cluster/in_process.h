#pragma once

#include <memory>

#include "cluster/client.h"

namespace headrace {

/// Stands in for a cluster in tests. Its workers are in this process and take turns, but share
/// nothing with the coordinator except bytes and files. Tasks run last to first, and with
/// `runs_twice` each runs on two workers.
std::unique_ptr<ClusterClient> make_in_process_cluster(const ClusterOptions& options,
                                                       bool runs_twice, ClusterWorker::Loader load);

}  // namespace headrace
