// A frame is an immutable graph of nodes, each checked against its inputs when it is described.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/values.h"
#include "cxl/syntax/tree.h"
#include "headrace/error.h"
#include "plan/bind/bind_graph.h"
#include "plan/graph.h"

namespace headrace::api {

struct FrameNode;
using NodePtr = std::shared_ptr<const FrameNode>;
using NodeSpec = decltype(Node::spec);
using Tree = cxl::syntax::NodePtr;

/// What a loaded pipeline says outside its nodes. It holds for every frame made from them.
struct PipelineSettings {
  Yaml document;  ///< Without `nodes`.
  std::string base_dir;
  std::string path = {};  ///< Of the pipeline's file.
};

struct FramePort {
  std::string name;
  RowShape shape;
};

/// One output of a node.
struct NodeOutput {
  NodePtr node;
  std::string port;

  /// Raises if the node has several outputs, and `port` names none.
  const FramePort& rows() const;
  const Schema& schema() const { return rows().shape.schema; }
};

struct NodeInput {
  NodeOutput from;
  /// The name under which a Combine or a composition reads it.
  std::string qualifier;
};

/// Immutable once it is checked.
struct FrameNode {
  /// Nodes stand in a job in this sequence. Copies that only differ in name share it.
  std::uint64_t sequence = 0;
  /// The number of nodes on the longest path back to a source.
  std::size_t depth = 1;
  /// A job adds a number to a name that several nodes have.
  std::string name;
  bool is_named = false;
  NodeKind kind{};
  /// What a relational call, such as `filter` or `join`, has built.
  std::optional<NodeSpec> spec;
  /// Otherwise, the dialect's keys that the author gave, but for the name and the inputs. They are
  /// read again for each demand, as files may have changed. Its span is set for every node.
  Yaml entry;
  std::vector<NodeInput> inputs;
  /// Where its relative paths start. Absolute.
  std::string base_dir;
  std::shared_ptr<const PipelineSettings> settings;

  Place described_at;
  /// The trees that its call built, for messages. A tree's span starts at its index here plus 1.
  std::shared_ptr<const std::vector<Tree>> trees;
  /// Whether its spans point into a YAML file. Otherwise they only stand for `described_at`.
  bool is_loaded = false;
  /// The number of rows from which a source's schema was inferred, or 0 if it was declared.
  std::uint64_t inferred_from = 0;

  std::shared_ptr<const FunctionBody> body;
  std::shared_ptr<const MemoryTable> table;

  std::vector<FramePort> ports;
};

/// Checks the node against its inputs alone, and fills in what follows from them. Opens no file
/// but those that the node itself names.
NodeOutput checked(FrameNode node);

/// A copy under the name that the author chose.
NodePtr renamed(const FrameNode& node, std::string name);

std::uint64_t next_sequence();

struct FrameState {
  Result<NodeOutput> rows;
};

struct PipelineState {
  Result<std::vector<NodePtr>> nodes;  ///< Its Sinks, and for a loaded one all the others too.
};

}  // namespace headrace::api
