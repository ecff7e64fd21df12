#include "exec/table/compact.h"

#include <algorithm>
#include <set>

#include "base/uuid.h"
#include "delta/features.h"
#include "exec/table/table_commit.h"

namespace headrace {
namespace {

struct Bins {
  TableFiles files;
  /// One for each file.
  std::vector<Value> numbers;
};

/// Each bin has at least two files of one partition, in their sequence.
Bins fill_bins(const delta::Snapshot& table, std::uint64_t target_bytes) {
  TableFiles small;
  for (const delta::DataFile& file : table.files) {
    if (file.size < target_bytes) small.push_back(&file);
  }
  const std::vector<bool> starts_partition = group_by_partition(table, small);
  Bins bins;
  for (std::size_t first = 0, end = 0; first < small.size(); first = end) {
    std::uint64_t bytes = small[first]->size;
    for (end = first + 1; end < small.size() && !starts_partition[end]; ++end) {
      bytes += small[end]->size;
      if (bytes > target_bytes) break;
    }
    if (end - first < 2) continue;
    bins.files.append_range(std::span(small).subspan(first, end - first));
    bins.numbers.resize(bins.files.size(), Value(static_cast<std::int64_t>(first)));
  }
  return bins;
}

void check_still_live(const delta::Snapshot& first, const TableFiles& files,
                      const delta::Snapshot& latest) {
  delta::check_writable(latest, delta::Change::Upkeep);
  if (first.schema != latest.schema) raise_conflict(latest, "it has another schema");
  std::set<std::string_view> live;
  for (const delta::DataFile& file : latest.files) live.insert(file.path);
  if (!std::ranges::all_of(files,
                           [&](const delta::DataFile* file) { return live.contains(file->path); }))
    raise_conflict(latest, "it has removed a file that this run has compacted");
}

}  // namespace

RunResult::Table compact_table(const std::string& root, std::uint64_t target_bytes,
                               const RunOptions& options) {
  const auto first = std::make_shared<const delta::Snapshot>(delta::load_snapshot(root));
  if (!first->exists()) delta::missing_table(root).raise();
  delta::check_writable(*first, delta::Change::Upkeep);
  for (const std::string& name : first->schema.partition_columns) {
    if (first->schema.find(name)->type.kind != Kind::Binary) continue;
    // Writers disagree on how the log spells such a value.
    delta::misfit(*first, formatted("its partition column `{}` is binary", printable(name)))
        .raise();
  }
  const Bins bins = fill_bins(*first, target_bytes);
  if (bins.files.empty()) return unchanged_table(*first);

  NewDataFiles files;
  TableWork work{
      {"compact"}, UuidSeries().first(), with_defaults(options, {}), {lake_format()}, files};
  TablePlan plan(work);
  plan.rewrite(plan.read(first, bins.files, bins.numbers), *first);
  for (std::shared_ptr<const delta::Snapshot> table = first;;) {
    delta::Commit commit(*table, "OPTIMIZE", "", /*changes_rows=*/false);
    for (const delta::DataFile* file : bins.files) commit.remove(*file);
    files.add_to(commit, *table, table->schema, {});
    if (files.try_publish(commit, *table, work.running))
      return {unchanged_table(*table).path, table->version + 1, true, files.all().size(),
              bins.files.size()};
    table = load_successor(*table);
    check_still_live(*first, bins.files, *table);
  }
}

}  // namespace headrace
