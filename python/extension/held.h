// Python objects in the hands of the engine, whose threads do not hold the GIL.
#pragma once

#include <exception>
#include <memory>
#include <string>

#include "bindings.h"

namespace headrace::python {

/// Can be copied and dropped without the GIL. Using the object needs it.
using Held = std::shared_ptr<const nb::object>;

Held hold(nb::object object);

/// An exception of the user's, nested in the Error that it caused.
class UserException final : public std::exception {
 public:
  explicit UserException(nb::object exception) : exception_(hold(std::move(exception))) {}

  const nb::object& object() const { return *exception_; }
  /// The traceback.
  const char* what() const noexcept override;

 private:
  Held exception_;
  mutable std::string traceback_;
};

/// The user's exception behind an error of the engine's, or None. Needs the GIL.
nb::object user_exception_behind(const std::exception_ptr& error);

/// Text that is valid UTF-8, whatever the string holds.
std::string text_of(nb::handle value);

}  // namespace headrace::python
