// The nodes that a demand needs, as one pipeline of the dialect.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/errors.h"
#include "api/node.h"
#include "plan/graph.h"

namespace headrace::api {

using NamedNodes = std::vector<std::pair<std::string, NodePtr>>;

/// `ends` and all that leads to them, as they were described, each under a name of its own.
NamedNodes name_nodes(std::span<const NodePtr> ends);

class Job {
 public:
  /// `ends` and all that leads to them. `error_handling` replaces that of a loaded pipeline.
  Job(std::span<const NodePtr> ends, const Map& error_handling);

  const NamedNodes& nodes() const { return nodes_; }
  const std::string& name_of(const FrameNode& node) const { return names_.at(node.sequence); }
  const Authors& authors() const { return authors_; }

  /// Where the document's relative paths start.
  const std::string& base_dir() const { return base_dir_; }
  /// With `absolute_paths`, it means the same from any folder.
  Yaml document(bool absolute_paths = false) const;
  /// What the loader makes of the document, with the nodes' bodies and tables attached.
  Graph graph(std::optional<headrace::DateTime> now, std::vector<Diagnostic>& warnings) const;

 private:
  NamedNodes nodes_;
  std::map<std::uint64_t, std::string> names_;  // By sequence.
  std::shared_ptr<const Preamble> preamble_;
  Yaml error_handling_;
  std::string base_dir_;
  Authors authors_;
};

struct LoneNode {
  Graph graph;
  /// For each input of the graph's node, its index in `FrameNode::inputs`.
  std::vector<std::size_t> inputs;
};

/// What the loader makes of one node.
LoneNode read_alone(const FrameNode& node);

/// A graph without nodes.
Graph read_settings(const Preamble& preamble);

/// The settings for a job that has nodes of both. Raises if they disagree.
std::shared_ptr<const Preamble> common_preamble(const std::shared_ptr<const Preamble>& a,
                                                const std::shared_ptr<const Preamble>& b);

}  // namespace headrace::api
