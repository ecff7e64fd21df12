// A frame is an immutable graph of nodes. A describing call adds nodes to it, and checks each
// against its inputs.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/files.h"
#include "api/values.h"
#include "cxl/syntax/tree.h"
#include "headrace/error.h"
#include "headrace/frame.h"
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

using cxl::syntax::Statement;

/// Carries an error that is ready for the caller, such as that of an earlier call.
struct Failed : std::exception {
  explicit Failed(Error failure) : error(std::move(failure)) {}
  Error error;
};

/// Both throw Failed if there is an error in place of what they give.
const NodeOutput& output_of(const Frame& frame);
const std::vector<NodePtr>& nodes_of(const PipelineState& state);

/// One describing call, which may add several nodes.
class Description {
 public:
  /// `name` is the default for its nodes.
  Description(std::string name, Place at);

  /// The line of the call, without any text.
  const Span& span() const { return span_; }

  Name name(std::string text) const { return {std::move(text), span_}; }
  std::vector<Name> names(std::span<const std::string> texts) const;
  /// Gives `node` a place of its own in this call, by which a message can find and quote it.
  Tree tree(cxl::syntax::Node node) const;
  Statement statement(Statement::Form form, std::string target, Tree value) const;
  Code code(std::vector<Statement> statements) const;
  Code code(const Tree& expression) const;

  NodeOutput add(NodeSpec spec, std::vector<NodeInput> inputs) const;

  // Settings that the author gave in the dialect's keys go through its key table.

  NodeOutput add(NodeKind kind, Map config, const NodeOutput& input) const;
  /// A node that is not checked yet, for a caller that has more to set.
  FrameNode draft(NodeKind kind, Map config, std::vector<NodeInput> inputs) const;
  /// Reads the settings into a spec without adding a node, for a caller that adds code to it.
  NodeSpec read(NodeKind kind, Map config, const NodeOutput& input) const;

  /// The exception in flight, as a fault of this call.
  Error current_error() const;

 private:
  FrameNode blank_node(std::vector<NodeInput> inputs) const;

  std::string name_;
  Place at_;
  Span span_;
  std::shared_ptr<std::vector<Tree>> trees_ = std::make_shared<std::vector<Tree>>();
};

/// The frame or pipeline that `build` describes, or one that holds the error that it raises.
template <class Described = Frame, class State = FrameState>
Described describe(std::string name, const Place& at, const auto& build) {
  const Description call(std::move(name), at);
  try {
    return Described(std::make_shared<const State>(build(call)));
  } catch (...) {
    return Described(std::make_shared<const State>(std::unexpected(call.current_error())));
  }
}

}  // namespace headrace::api
