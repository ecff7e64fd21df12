// Paths as text. Nothing here touches a file.
#pragma once

#include <string>
#include <string_view>

namespace headrace {

/// `path` itself if it is absolute or an address, or if `folder` is empty.
std::string path_in(std::string_view folder, std::string_view path);

/// All up to and including the last slash, which is nothing for a bare name. The query of a web
/// address is no part of its folder or its name.
std::string_view folder_of(std::string_view path);
std::string_view name_of(std::string_view path);
/// The `.gz`, `.zst`, `.bz2` or `.xz` at the end of a name, as it is spelt there, or nothing.
std::string_view compression_ending(std::string_view path);
/// The name without its extension, and the extension with its dot, such as `.csv` or `.csv.gz`.
std::string_view stem_of(std::string_view path);
std::string_view extension_of(std::string_view path);

}  // namespace headrace
