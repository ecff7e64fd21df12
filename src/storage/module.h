// A library that is slow to load would slow every start. So it is linked only into a module, which
// the first job that needs it loads.
#pragma once

#include <string_view>

namespace headrace {

struct Module {
  /// Its file is `libheadrace_NAME.so`.
  std::string_view name;
  /// A `const void* ()`. It gives a table whose first member is an `int` with the interface's
  /// version.
  const char* entry_point;
  int version;
  /// For messages: "Arrow files".
  std::string_view needed_by;
  /// Otherwise it comes with `headrace-arrow`.
  bool is_in_main_package = false;
};

/// The module's table. Raises if the module cannot be loaded. It is never unloaded.
const void* load_module(const Module& module);

}  // namespace headrace
