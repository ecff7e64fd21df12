// Paths as text. Nothing here touches a file.
#pragma once

#include <string>
#include <string_view>

#include "base/span.h"

namespace headrace {

/// `path` itself if it is absolute or `folder` is empty.
std::string path_in(std::string_view folder, std::string_view path);

/// All up to and including the last slash, which is nothing for a bare name.
std::string_view folder_of(std::string_view path);
std::string_view name_of(std::string_view path);
/// The `.gz` or `.zst` at the end of a name, as it is spelt there, or nothing.
std::string_view compression_ending(std::string_view path);
/// The name without its extension, and the extension with its dot, such as `.csv` or `.csv.gz`.
std::string_view stem_of(std::string_view path);
std::string_view extension_of(std::string_view path);

/// Raises if `path` starts as `s3://bucket` does, or as `s3:/bucket`, which is what Python's `Path`
/// makes of that. Call it on a path as the user gave it, before it is joined to a folder.
void refuse_url(std::string_view path, const Span& named_at = {});

}  // namespace headrace
