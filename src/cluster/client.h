// How a front end gets a cluster for a job. The Python package gives one of Dask's.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cluster/cluster.h"
#include "plan/graph.h"

namespace headrace {

/// A connection to a cluster, for one job. It connects when it first must, and lets go when it is
/// destroyed.
class ClusterClient : public TaskRunner {
 public:
  virtual ClusterOptions options() = 0;
};

/// A node's output that the caller takes, in place of the graph's Sinks.
struct DemandedRows {
  std::string node;
  std::string port;
  /// These two fields are as in `Demand`.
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

/// A job's graph as the workers get it. So they read no pipeline file, and their environment
/// variables play no part. Its bodies and its tables in memory are left out.
struct SentGraph {
  Graph graph;
  std::optional<DemandedRows> rows;
};

/// Only the same version reads the bytes back.
std::string encode_graph(const SentGraph& sent);
SentGraph decode_graph(std::string_view bytes);

using OpenCluster = std::function<std::unique_ptr<ClusterClient>(const ClusterJob&)>;

}  // namespace headrace
