// How a front end gets a cluster for a job. The Python package gives one of Dask's.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cluster/cluster.h"
#include "column/schema.h"

namespace headrace {

/// For one job. It connects when it first must, and lets go when it is destroyed.
class ClusterClient : public TaskRunner {
 public:
  virtual ClusterOptions options() = 0;
};

/// A node's output that the caller takes, in place of the graph's Sinks.
struct DemandedRows {
  std::string node;
  std::string port;
  /// These two as in `Demand`.
  std::vector<ColumnId> columns;
  bool takes_memory = false;
};

/// What the workers need to make the caller's plan.
struct ClusterJob {
  const Graph& graph;
  std::optional<DemandedRows> rows;
  /// A call that waits raises soon after this turns true.
  const std::atomic<bool>& interrupted;
};

using OpenCluster = std::function<std::unique_ptr<ClusterClient>(const ClusterJob&)>;

}  // namespace headrace
