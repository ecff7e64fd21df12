// How a describing call adds nodes to a frame.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "api/files.h"
#include "api/node.h"
#include "headrace/frame.h"

namespace headrace::api {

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
