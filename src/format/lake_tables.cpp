#include "format/lake_tables.h"

#include <algorithm>
#include <cctype>

#include "storage/file_system.h"

namespace headrace {
namespace {

struct Log {
  std::string_view folder;
  std::string_view kind;
};

constexpr std::string_view kIcebergLog = "metadata";
constexpr Log kLogs[] = {
    {"_delta_log", "a Delta"}, {".hoodie", "a Hudi"}, {kIcebergLog, "an Iceberg"}};

/// Such as `v1.metadata.json` or `00001-UUID.metadata.json`.
bool is_iceberg_version(std::string_view name) {
  if (name.starts_with('v')) name.remove_prefix(1);
  return name.contains(".metadata.json") && std::isdigit(static_cast<unsigned char>(name[0])) != 0;
}

bool has_log(std::string_view folder, const Log& log) {
  const std::string path = path_in(path_in(folder, log.folder), "");
  if (log.folder != kIcebergLog) return is_folder(path, Access::Unchecked);
  // Many a folder has this name.
  return std::ranges::any_of(list_if_readable(path, Access::Unchecked), is_iceberg_version);
}

}  // namespace

std::optional<LakeTable> LakeTables::around(std::string_view folder) {
  if (folder.ends_with('/')) folder.remove_suffix(1);
  if (folder.empty()) return std::nullopt;
  if (const auto known = known_.find(folder); known != known_.end()) return known->second;
  std::optional<LakeTable> table;
  if (const Log* log =
          std::ranges::find_if(kLogs, [&](const Log& each) { return has_log(folder, each); });
      log != std::ranges::end(kLogs)) {
    table = LakeTable{log->kind, std::string(folder)};
  } else if (!std::ranges::contains(kLogs, name_of(folder), &Log::folder)) {
    // A log's own files can be read as what they are.
    table = around(folder_of(folder));
  }
  known_.emplace(folder, table);
  return table;
}

}  // namespace headrace
