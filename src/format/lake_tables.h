// Delta, Iceberg and Hudi tables. Their folders also hold files that were replaced or never
// committed, and only their logs tell which files are the table.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/span.h"

namespace headrace {

struct LakeTable {
  std::string_view kind;  ///< "a Delta", to go before "table".
  std::string folder;
};

/// Looks at each folder only once.
class LakeTables {
 public:
  /// The table whose data a folder is part of. Its path is real, and need not exist.
  std::optional<LakeTable> around(std::string_view folder);

 private:
  std::map<std::string, std::optional<LakeTable>, std::less<>> known_;
};

/// Raises if one of these real folders, in which `pattern` found files, is part of a table.
void refuse_lake_tables(std::span<const std::string_view> folders, const Span& pattern);

}  // namespace headrace
