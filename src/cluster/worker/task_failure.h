#pragma once

#include <optional>
#include <string>
#include <tuple>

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

  static auto fields(auto& self) {
    return std::tie(self.diagnostic, self.cause, self.cause_is_body_error);
  }
};

}  // namespace headrace::cluster
