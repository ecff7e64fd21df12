// The one gate for all that a pipeline's text can reach outside itself. This layer asks it about
// each path. Other layers ask only before they read a variable of the environment.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "base/span.h"

namespace headrace {

enum class Access : std::uint8_t {
  Data,        ///< The rows of a file.
  Definition,  ///< A pipeline, a composition, a schema file or a CXL module.
  Folder,      ///< The names, sizes and dates of what is in a folder.
  Variable,    ///< Of the environment.
  /// The guard is not asked: the engine chose the path, or only examines it as an output.
  Unchecked,
};

/// Gets a path, which need not exist, or a variable's name. It raises to refuse.
using AccessGuard = std::function<void(Access, const std::string& name, const Span& named_at)>;

/// For the whole process, so set it before other threads start. Without one, all is allowed.
void set_access_guard(AccessGuard guard);

void check_access(Access access, const std::string& name, const Span& named_at = {});

}  // namespace headrace
