// Which members of a zip archive a Source reads.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "storage/input_file.h"

namespace headrace {

/// By the name's extension.
bool is_zip_name(std::string_view name);

/// The members whose paths are `wanted`, in path order, each as a file named `ARCHIVE/PATH`.
/// Folders and hidden files are left out, and so is what macOS adds.
std::vector<InputFile> members_of(const InputFile& archive,
                                  const std::function<bool(const std::string&)>& wanted = {});

/// The member's path in its archive.
std::string_view path_in_archive(const InputFile& member);

/// "`a.csv`, `b.csv` and 3 more".
std::string listed_members(std::span<const InputFile> members);

}  // namespace headrace
