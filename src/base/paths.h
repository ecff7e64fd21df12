// Paths as text, and where they really lead.
#pragma once

#include <string>
#include <string_view>
#include <vector>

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

/// The absolute path of the file that writing to `path` would reach: without `.`, `..` or symbolic
/// links. Nothing on the way need exist.
std::string real_path(std::string_view path);

/// Whether `path` leads to a device, a pipe or an open descriptor: something to write into, which
/// cannot be replaced.
bool is_stream(const std::string& path);

/// Whether `path` starts as `s3://bucket` does, or as `s3:/bucket`, which is what Python's `Path`
/// makes of that.
bool is_url(std::string_view path);
/// Raises if it does. Call it on a path as the user gave it, before it is joined to a folder.
void refuse_url(std::string_view path, const Span& named_at = {});

/// The names in a folder, sorted, or none if it is not there. Any other failure raises.
std::vector<std::string> list_folder(const std::string& folder);

}  // namespace headrace
