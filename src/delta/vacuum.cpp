#include "delta/vacuum.h"

#include <algorithm>
#include <set>

#include "base/clock.h"
#include "delta/json.h"
#include "delta/log.h"
#include "format/partition_names.h"
#include "storage/output_transaction.h"
#include "storage/stores.h"

namespace headrace::delta {
namespace {

using OnFile = std::function<void(const std::string& path, const FileStatus&)>;

/// Shows all that is not hidden, and goes into the folders of partitions. It follows no link, and
/// shows another table only as a folder.
void walk_partitions(const std::string& root, const std::string& below, const OnFile& on_file) {
  for (const std::string& name : list_folder(root + below)) {
    const std::string path = below + name;
    const StatusOrError status = file_status(root + path, Access::Data, {}, Links::Keep);
    if (!status || is_hidden_name(name)) continue;
    if (status->kind == FileStatus::Kind::Folder && name.contains('=') &&
        !std::ranges::contains(list_folder(root + path + '/'), "_delta_log")) {
      walk_partitions(root, path + '/', on_file);
    } else {
      on_file(path, *status);
    }
  }
}

bool is_own_file(const std::string& path, const FileStatus& status) {
  return status.kind == FileStatus::Kind::Regular && is_own_data_name(name_of(path));
}

/// When each file that the log names was last needed, by its real path. A checkpoint drops old
/// tombstones, so every commit is read.
std::map<std::string, std::int64_t> last_needed(const Snapshot& table, std::int64_t now) {
  std::map<std::string, std::int64_t> times;
  std::map<std::string, std::string, std::less<>> real_folders;
  const auto time_of = [&](const std::string& path) -> std::int64_t& {
    const std::string whole = path_in(table.root, path);
    const auto [folder, is_new] = real_folders.try_emplace(std::string(folder_of(whole)));
    if (is_new) folder->second = real_path(folder->first);
    return times[path_in(folder->second, name_of(whole))];
  };
  const auto note = [&](std::string_view kind, const Value& body) {
    if (kind != "add" && kind != "remove") return;
    time_of(decoded_path(text_in(body, "path"))) =
        kind == "add" ? INT64_MAX : number_in(body, "deletionTimestamp").value_or(now);
  };
  // Commits that have come since the snapshot count too, and so come last.
  const std::vector<std::int64_t> commits = LogListing(table.root).commits;
  const auto later = std::ranges::upper_bound(commits, table.version);
  read_commits(table.root, {commits.begin(), later}, note);
  for (const auto& [path, body] : table.tombstones) note("remove", body);
  for (const DataFile& file : table.files) note("add", file.action);
  read_commits(table.root, {later, commits.end()}, note);
  return times;
}

}  // namespace

std::vector<std::string> unneeded_files(const Snapshot& table, std::int64_t retained_millis) {
  // A run may be about to commit its files.
  constexpr std::int64_t kLeastOrphanMillis = std::int64_t{24} * 3600 * 1000;
  const RememberedListings remembering;
  list_tree_ahead(table.root);
  const std::int64_t now = wall_clock_nanos() / 1'000'000;
  const std::string root = path_in(real_path(table.root), "");
  const std::map<std::string, std::int64_t> times = last_needed(table, now);
  std::set<std::string> unneeded;
  for (const auto& [path, time] : times) {
    if (time > now - retained_millis || !path.starts_with(root)) continue;
    const std::string below = path.substr(root.size());
    if (below.starts_with(log_path("", ""))) continue;
    const StatusOrError status = file_status(path, Access::Data, {}, Links::Keep);
    if (status && status->kind == FileStatus::Kind::Regular) unneeded.insert(below);
  }
  walk_partitions(root, "", [&](const std::string& path, const FileStatus& status) {
    const std::int64_t age = now - (status.modified.seconds * 1000);
    if (is_own_file(path, status) && !times.contains(root + path) &&
        age > std::max(retained_millis, kLeastOrphanMillis))
      unneeded.insert(path);
  });
  return {unneeded.begin(), unneeded.end()};
}

void remove_files(const Snapshot& table, std::span<const std::string> paths,
                  const Staging& staging) {
  const std::string root = path_in(real_path(table.root), "");
  std::vector<OutputTransaction::Removal> removals;
  for (const std::string& path : paths) removals.push_back({root + path, root});
  begin_transaction(staging.scratch_folder, staging.interrupted)->commit({}, removals, {});
}

std::optional<std::string> foreign_file(const std::string& root) {
  const RememberedListings remembering;
  std::optional<std::string> found;
  walk_partitions(root, "", [&](const std::string& path, const FileStatus& status) {
    if (!found && !is_own_file(path, status)) found = path;
  });
  return found;
}

}  // namespace headrace::delta
