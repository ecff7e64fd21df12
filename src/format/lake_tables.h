// Delta, Iceberg and Hudi tables. Their folders also hold files that were replaced or never
// committed, and only their logs tell which files are the table.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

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

}  // namespace headrace
