// How a describing call adds nodes to a frame.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "api/node.h"
#include "headrace/frame.h"

namespace headrace::api {

using cxl::syntax::Statement;

/// Carries an error that is already worded, such as that of an earlier call.
struct Failed : std::exception {
  explicit Failed(Error failure) : error(std::move(failure)) {}
  Error error;
};

/// Both throw Failed if there is an error in place of what they give.
const Outflow& outflow_of(const Frame& frame);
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

  Outflow add(NodeSpec spec, std::vector<NodeInput> inputs) const;

  // Settings that the author gave in the dialect's keys go through its key table.

  Outflow add(std::string type, Map config, const Outflow& input) const;
  /// A node that is not checked yet, for a caller that has more to set.
  FrameNode draft(std::string type, Map config, std::vector<NodeInput> inputs) const;
  /// Only the spec, for a caller that has code to put into it.
  NodeSpec read(std::string type, Map config, const Outflow& input) const;

  /// The exception in flight, as a fault of this call.
  Error current_error() const;

 private:
  FrameNode blank_node(std::vector<NodeInput> inputs) const;

  std::string name_;
  Place at_;
  Span span_;
  std::shared_ptr<std::vector<Tree>> trees_ = std::make_shared<std::vector<Tree>>();
};

/// The frame that `build` describes, or one that holds the error that it raises.
Frame describe(std::string name, const Place& at,
               const std::function<Outflow(const Description&)>& build);

/// A null setting stands for the default, and is left out. This gives one that the type of node
/// lacks a value, so that the dialect refuses it by name.
void expose_unknown_keys(std::string_view type, Map& settings);

/// The `schema` that the dialect wants, also from a map of names to types or to a column's keys.
Value column_list(const Value& schema);

std::string working_directory();

}  // namespace headrace::api
