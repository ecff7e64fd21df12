#pragma once

#include <optional>
#include <string>

#include "base/diagnostic.h"

namespace headrace::cluster {

/// An Error in a form that can leave its process.
struct TaskFailure {
  static TaskFailure of(const Error& error);
  /// With a stand-in for its cause nested in it.
  [[noreturn]] void raise() const;

  Diagnostic diagnostic;
  /// What the exception nested in it said, such as the traceback of a body.
  std::optional<std::string> cause = {};
  bool cause_is_body_error = false;
};

}  // namespace headrace::cluster
