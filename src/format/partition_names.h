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

/// Escapes all but `kept` and what a URI leaves unreserved.
std::string percent_encoded(std::string_view text, std::string_view kept = "/=");
/// Undoes each `%XX`, and leaves any other `%`.
std::string percent_decoded(std::string_view name);

struct FolderKey {
  std::string key;
  std::optional<std::string> value;  ///< Absent for null.
  /// It is null, but spelt as a writer that escapes nothing also spells the text `NULL`.
  bool is_bare_null = false;
};

/// The keys of a file's folders, outermost first, without as many as `root` has.
std::vector<FolderKey> folder_keys(std::string_view file, std::string_view root);

/// The folder's name as `partition_folder` gives it for a key of this type, so that all spellings
/// of one value are equal.
std::string respelt(const FolderKey& folder, Type type);

/// Readers of a folder pass over these: markers, checksums and files that are being written.
inline bool is_hidden_name(std::string_view name) {
  return name.starts_with('.') || name.starts_with('_');
}

/// Whether it is named as Headrace, Spark, Hive, pyarrow, DuckDB or Polars names a file of rows.
bool has_writers_name(std::string_view name);
/// Whether a file holds rows of a data set that also has a file called `own_name`: it has a
/// writer's name, or is of the same format.
bool is_data_name(std::string_view name, std::string_view own_name);

}  // namespace headrace
