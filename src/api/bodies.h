// The describing calls that take a body, for bodies of any language.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "headrace/frame.h"

namespace headrace {
class FunctionBody;
struct FunctionSpec;
struct Graph;
}  // namespace headrace

namespace headrace::api {

struct BodyCall {
  std::string name;  ///< The default name of the step.
  std::shared_ptr<const FunctionBody> body;
  /// The keys of a `function` node. `writes` and `schema` may be Maps from names to types.
  Map settings;
};

Frame call_body(const Frame& rows, const BodyCall& call, const Place& at);
/// A key that is more than a column is computed first.
Frame call_body_on_groups(const Frame& rows, const std::vector<Term>& keys, const BodyCall& call,
                          const Place& at);

/// The `function` nodes that lead to a frame, upstream ones first, each with its rows.
NamedFrames function_steps(const Frame& frame);

/// Gives the body that a loaded node names as `module:function`.
using BodyFinder = std::shared_ptr<const FunctionBody> (*)(const FunctionSpec& spec,
                                                           const std::string& base_dir);
/// The Python package calls it, as it is imported.
void set_body_finder(BodyFinder finder);
void attach_named_bodies(Graph& graph);

}  // namespace headrace::api
