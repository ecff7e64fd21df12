// `key=value` folders, spelt as Hive spells them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "column/value.h"

namespace headrace {

/// One folder's name. It holds no slash and is never `.` or `..`, whatever the key and the value.
std::string partition_folder(std::string_view key, const Value& value);

struct FolderKey {
  std::string key;
  std::optional<std::string> value;  ///< Absent for null.
};

/// The keys of a file's folders, outermost first, without as many as `root` has.
std::vector<FolderKey> folder_keys(std::string_view file, std::string_view root);

/// Whether a file of this name in a partition holds rows, and is not a marker or a checksum.
inline bool is_data_file(std::string_view name) {
  return !name.starts_with('.') && !name.starts_with('_');
}

}  // namespace headrace
