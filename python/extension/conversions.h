// Between Python's objects and the values and errors of the C++ interface. All need the GIL.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "bindings.h"
#include "headrace/error.h"
#include "headrace/table.h"
#include "headrace/value.h"

namespace headrace::python {

/// Bytes that are not UTF-8 pass as in a file's name.
std::string text_from(nb::handle text);
nb::str to_python(std::string_view text);

api::Value value_from(nb::handle object);
/// From a dict.
api::Map settings_from(nb::handle object);
nb::object to_python(const api::Value& value);
nb::dict to_python(const std::vector<api::Heading>& headings);

/// The innermost line of Python outside this package.
api::Place caller();

/// An exception of `headrace.errors`, or for a warning a `HeadraceWarning`.
nb::object exception_for(const api::Error& error);
[[noreturn]] void raise(const api::Error& error);

template <class T>
T unwrapped(api::Result<T>&& result) {
  if (!result) raise(result.error());
  if constexpr (!std::is_void_v<T>) return *std::move(result);
}

/// Calls `describe(place)` without the GIL, as it may read a file, and raises what it finds.
template <class Describe>
auto described(const Describe& describe) {
  const api::Place at = caller();
  auto result = [&] {
    const nb::gil_scoped_release released;
    return describe(at);
  }();
  unwrapped(result.check());
  return result;
}

}  // namespace headrace::python
