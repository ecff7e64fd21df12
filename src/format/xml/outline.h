// Which elements are a document's rows, where no `record_path` says so.
#pragma once

#include <string>
#include <vector>

#include "format/byte_source.h"
#include "format/options.h"

namespace headrace::xml {

/// In a path, it stands for every element. No `record_path` can hold it.
inline constexpr std::string_view kAnyElement = "*";

/// The top-level elements, unless their children show more of the declared columns. Raises if only
/// deeper elements show any. It consumes nothing.
std::vector<std::string> path_by_columns(ByteSource& text, const InputFile& file,
                                         const ReadOptions& options);

struct LikelyPath {
  std::vector<std::string> path;
  /// Other elements beside those, which repeat too.
  std::vector<std::string> rivals = {};
};

/// For inference: the outermost element that repeats, unless values stand beside it.
LikelyPath likely_path(ByteSource& text, const InputFile& file, const ReadOptions& options);

}  // namespace headrace::xml
