// Function bodies that are Python's. All of it needs the GIL, but what it returns does not.
#pragma once

#include <memory>
#include <string>

#include "bindings.h"

namespace headrace {
class FunctionBody;
struct FunctionSpec;
}  // namespace headrace

namespace headrace::python {

/// `body` is a `headrace._bodies.body.Body`.
std::shared_ptr<const FunctionBody> make_python_body(nb::object body);

/// The body that a node names as `module:function`. It is imported only when a run starts.
/// This call takes the GIL itself.
std::shared_ptr<const FunctionBody> named_python_body(const FunctionSpec& spec,
                                                      const std::string& base_dir);

/// The `Body` behind it, which can be pickled, or None if it is not Python's.
nb::object python_object_of(const FunctionBody& body);

}  // namespace headrace::python
