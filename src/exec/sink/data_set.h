// What the folder of a partitioned Sink holds already, and what a run's files do to that.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "plan/settings.h"

namespace headrace {

struct Write;

/// A staged file on its way into a partition.
struct PartitionFile {
  std::string path;  ///< Below the Sink's folder.
  std::string staged_path;
  /// Its bytes are at `path` already, so it is not published.
  bool is_there = false;
  /// A file of the partition that it replaces, and whose access it takes.
  std::optional<std::string> replaces = {};
};

/// Changes no file, and raises if `if_exists` or the folder's layout forbids what the run would do.
/// `files` are in path order, and those of a partition that the folder spells differently get that
/// spelling. `is_other_use` tells the real paths that the job reads or writes apart from this Sink.
/// Returns the real paths of the files that must go once the new ones are in place.
std::vector<std::string> fit_into_data_set(
    const Write& write, IfExists if_exists, std::span<PartitionFile> files,
    const std::function<bool(const std::string&)>& is_other_use);

}  // namespace headrace
