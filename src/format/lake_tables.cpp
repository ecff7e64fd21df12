#include "format/lake_tables.h"

#include <algorithm>
#include <cctype>
#include <set>
#include <vector>

#include "base/address.h"
#include "base/diagnostic.h"
#include "base/paths.h"
#include "storage/file_system.h"
#include "storage/stores.h"

namespace headrace {
namespace {

struct Log {
  std::string_view folder;
  std::string_view kind;
};

constexpr std::string_view kIcebergLog = "metadata";
constexpr Log kLogs[] = {
    {"_delta_log", "a Delta"}, {".hoodie", "a Hudi"}, {kIcebergLog, "an Iceberg"}};

/// In a bucket, has the logs that these folders and those above them might have listed at once.
void list_logs_ahead(std::span<const std::string_view> folders) {
  std::set<std::string_view> seen;
  std::vector<std::string> logs;
  for (std::string_view folder : folders) {
    for (; is_address(folder) && seen.insert(folder).second;
         folder = folder.substr(0, folder.rfind('/'))) {
      for (const Log& log : kLogs) logs.push_back(path_in(folder, log.folder));
    }
  }
  list_ahead(logs);
}

/// Such as `v1.metadata.json` or `00001-UUID.metadata.json`.
bool is_iceberg_version(std::string_view name) {
  if (name.starts_with('v')) name.remove_prefix(1);
  return name.contains(".metadata.json") && std::isdigit(static_cast<unsigned char>(name[0])) != 0;
}

bool has_log(std::string_view folder, const Log& log) {
  const std::string path = path_in(path_in(folder, log.folder), "");
  if (log.folder != kIcebergLog) {
    // Credentials may be for a folder below this one.
    return is_address(path) ? !list_if_readable(path, Access::Unchecked).empty()
                            : is_folder(path, Access::Unchecked);
  }
  // Many a folder has this name.
  return std::ranges::any_of(list_if_readable(path, Access::Unchecked), is_iceberg_version);
}

}  // namespace

std::optional<LakeTable> LakeTables::around(std::string_view folder) {
  if (folder.ends_with('/')) folder.remove_suffix(1);
  // That is what lies above a bucket.
  if (folder.empty() || folder.ends_with(":/") || is_web_address(folder)) return std::nullopt;
  if (const auto known = known_.find(folder); known != known_.end()) return known->second;
  const RememberedListings remembering;
  list_logs_ahead({&folder, 1});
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

void refuse_lake_tables(std::span<const std::string_view> folders, const Span& pattern) {
  list_logs_ahead(folders);
  LakeTables tables;
  for (const std::string_view folder : folders) {
    const std::optional<LakeTable> table = tables.around(folder);
    if (!table) continue;
    Diagnostic::error("E562", formatted("{} is {} table, which cannot be read as loose files",
                                        printable(table->folder, 1000), table->kind))
        .at(pattern)
        .note("only its log tells which files are live, and which were replaced or not committed")
        .help(table->kind == kLogs[0].kind
                  ? "read it with `type: delta`, `scan_delta` or `delta_scan`"
                  : "list its live files in `paths`, or export it with a tool that reads its log")
        .raise();
  }
}

}  // namespace headrace
