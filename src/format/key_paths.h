// A path is keys joined by dots, with a backslash before each dot or backslash within a key.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace headrace {

/// The path of just that key.
std::string path_of_key(std::string_view key);

/// At least one. `\[` is a bracket, and a backslash that escapes nothing stands for itself.
std::vector<std::string> keys_of(std::string_view path);

/// The path that a name in a job stands for. It is one key if a dot has no key on one side, or a
/// space, as in `Inv. No.`.
std::string path_of_name(std::string_view name);

/// Whether a job that wrote this name would mean something other than the key itself.
bool looks_like_path(std::string_view key);

}  // namespace headrace
