// How a describing call adds nodes to a frame.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "api/node.h"
#include "headrace/frame.h"

namespace headrace::api {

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

  /// What all that the call writes points to.
  const Span& span() const { return span_; }

  /// A node that is not checked yet, for a caller that has more to set.
  FrameNode draft(std::string type, Map config, std::vector<NodeInput> inputs) const;
  Outflow add(std::string type, Map config, const Outflow& input) const;

  /// The exception in flight, as a fault of this call.
  Error current_error() const;

 private:
  std::string name_;
  Place at_;
  Span span_;
};

/// Checks the node against its inputs alone, and fills in what follows from them. Opens no file
/// but those that the node itself names.
Outflow checked(FrameNode node);

/// The frame that `build` describes, or one that holds the error that it raises.
Frame describe(std::string name, const Place& at,
               const std::function<Outflow(const Description&)>& build);

/// A null setting stands for the default, and is left out. This gives one that the type of node
/// lacks a value, so that the dialect refuses it by name.
void expose_unknown_keys(std::string_view type, Map& settings);

/// The `schema` that the dialect wants, also from a map of names to types or to a column's keys.
Value column_list(const Value& schema);

/// A copy with a name of the author's.
NodePtr renamed(const FrameNode& node, std::string name);

std::uint64_t next_sequence();
std::string working_directory();

}  // namespace headrace::api
