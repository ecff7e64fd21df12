// Running only what leads to one node, on the first rows of its Sources.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "exec/run_options.h"
#include "inspect/table.h"
#include "plan/planner.h"

namespace headrace {

struct PeekRequest {
  /// "node", "node.port" or, inside a composition, "call.node".
  std::string at;
  /// The most rows to return.
  std::uint64_t rows = 20;
  /// Its `sample_rows` fixes how much of each Source is read. Without it, the sample grows from a
  /// thousand rows to a million, until the node has given `rows`. See also `plan/sample.h`.
  PlanOptions planning;
  /// A plan of the whole pipeline. With it, a Source shows what its read gives in that plan: the
  /// columns that it builds, of the rows that pass its filters.
  const Plan* as_read_in = nullptr;
  /// It takes no sample, but runs the nodes in full.
  bool reads_all = false;
};

struct PeekResult {
  struct Source {
    std::string name;
    std::uint64_t rows_read = 0;
    bool read_whole = false;
  };

  Table table;
  /// All that the node gave for the sample.
  std::uint64_t rows = 0;
  std::uint64_t dead_letters = 0;
  std::vector<Source> sources;
  /// Nodes on the way that group, sort or join, and did not see all their rows.
  std::vector<std::string> partial_nodes;
};

/// All that `peek` plans and runs for `at`: the nodes that lead to it, and a Sink.
Graph nodes_leading_to(const Graph& graph, std::string_view at);

/// Writes no file. Raises if a row that a run has too fails on its way to the node.
PeekResult peek(const Graph& graph, const PeekRequest& request, RunOptions options);

}  // namespace headrace
