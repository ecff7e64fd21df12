// The files in a table's folder that the table does not need.
#pragma once

#include "delta/commit.h"

namespace headrace::delta {

/// Below the table's folder: the data files that left the table longer ago than that, and
/// Headrace's own that no commit names. None is behind a link.
std::vector<std::string> unneeded_files(const Snapshot& table, std::int64_t retained_millis);
void remove_files(const Snapshot& table, std::span<const std::string> paths,
                  const Staging& staging);

/// A file in a folder without a table that no failed attempt at making one has left, if any.
std::optional<std::string> foreign_file(const std::string& root);

}  // namespace headrace::delta
