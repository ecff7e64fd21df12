// Which files a Source reads, and in what sequence.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/span.h"
#include "column/type.h"
#include "storage/input_file.h"

namespace headrace {

struct FileSelection {
  enum class Matcher : std::uint8_t { Path, Paths, Glob, Regex };
  enum class SortBy : std::uint8_t { Name, Created, Modified };
  enum class OnNoMatch : std::uint8_t { Error, Warn, Skip };

  Matcher matcher = Matcher::Path;
  std::vector<Name> patterns;  ///< Only `Paths` has more than one.
  std::vector<std::string> exclude;
  std::optional<DateTime> modified_after;  ///< In UTC.
  std::optional<DateTime> modified_before;
  std::optional<std::uint64_t> min_size;
  std::optional<std::uint64_t> max_size;
  SortBy sort_by = SortBy::Name;
  bool descending = false;
  std::optional<std::uint64_t> take_first;
  std::optional<std::uint64_t> take_last;
  std::optional<bool> recursive;
  OnNoMatch on_no_match = OnNoMatch::Error;
  /// The glob stands for a folder, so its wildcards also pass over names that start with `_`.
  bool is_folder = false;
  /// With this, each file is a zip archive, and stands for the members that match.
  std::optional<Name> member = {};
  std::uint64_t max_expansion = kUsualMaxExpansion;
};

/// For a name that may be a path or a glob. One that a file has is no glob, whatever signs it
/// holds.
bool is_glob(std::string_view name, std::string_view base_dir);

/// Whether it is a regular file of no bytes, as jobs leave among their parts. It has no rows.
inline bool is_empty_part(const InputFile& file) { return file.size == 0 && !is_stream(file.path); }

struct SelectedFiles {
  std::vector<InputFile> files;
  /// The paths that were named one by one and do not exist.
  std::vector<Name> missing;
};

/// Lists the files, and opens only zip archives. Relative patterns start at `base_dir`. A file that
/// several names lead to is listed once.
SelectedFiles select_files(const FileSelection& selection, const std::string& base_dir);

/// Those of the real paths at which a `glob` or `regex` would find a file, whatever its size and
/// age.
std::vector<std::string> paths_in_reach(const FileSelection& selection, const std::string& base_dir,
                                        std::vector<std::string> paths);

}  // namespace headrace
