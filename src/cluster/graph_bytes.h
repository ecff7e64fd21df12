// A graph as bytes, for the workers. So they read no pipeline file, and their environment variables
// play no part. Only the same version reads the bytes back.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "cluster/client.h"
#include "plan/graph.h"

namespace headrace::cluster {

struct SentGraph {
  /// Its bodies and its tables in memory are left out.
  Graph graph;
  std::optional<DemandedRows> rows;
};

std::string encode_graph(const SentGraph& sent);
SentGraph decode_graph(std::string_view bytes);

}  // namespace headrace::cluster
