// The nodes that a demand needs, as the planner's graph or as a pipeline file.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/describe.h"
#include "api/errors.h"
#include "plan/graph.h"

namespace headrace::api {

struct JobNode {
  /// No other node of the job has it.
  std::string name;
  NodePtr node;
  /// Its inputs, each as "node" or "node.port".
  std::vector<std::string> references = {};
};

/// `ends` and all that leads to them, in the sequence in which they were described.
std::vector<JobNode> name_nodes(std::span<const NodePtr> ends);

class Job {
 public:
  /// `ends` and all that leads to them. `error_handling` replaces that of a loaded pipeline.
  Job(std::span<const NodePtr> ends, const Map& error_handling);

  const std::string& name_of(const FrameNode& node) const;
  const ErrorTranslator& translator() const { return translator_; }

  /// With the nodes' bodies and tables attached.
  Graph graph(std::optional<headrace::DateTime> now, std::vector<Diagnostic>& warnings) const;
  /// Unless `relative_paths`, the text means the same from any folder.
  std::string to_yaml(bool relative_paths) const;

 private:
  std::vector<JobNode> nodes_;
  /// A document without `nodes`, whose relative paths start at `base_dir_`.
  Yaml settings_;
  std::string base_dir_;
  ErrorTranslator translator_;
};

struct LoneNode {
  Graph graph;
  /// For each input of the graph's node, its index in `FrameNode::inputs`.
  std::vector<std::size_t> inputs;
};

/// A graph of this one node.
LoneNode read_alone(const FrameNode& node);

/// A graph without nodes.
Graph read_settings(const PipelineSettings& settings);

/// The settings for a job that has nodes of both. Raises if they disagree.
std::shared_ptr<const PipelineSettings> common_settings(
    const std::shared_ptr<const PipelineSettings>& a,
    const std::shared_ptr<const PipelineSettings>& b);

/// The `type` and the `config` of a node that has a spec, in the dialect's keys. Raises if its code
/// has no spelling in CXL.
Map entry_of(const FrameNode& node);

/// As the items of a `sort_order`.
List sort_items(std::span<const SortField> fields);

}  // namespace headrace::api
