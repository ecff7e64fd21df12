#include "exec/sink/partitions.h"

#include <algorithm>
#include <ranges>

#include "base/paths.h"
#include "exec/run.h"
#include "format/partition_names.h"

namespace headrace {

std::vector<PartitionRun> partition_runs(const Write& write, const Batch& batch) {
  std::vector<SortKey> keys;
  keys.reserve(write.partition_keys.size());
  for (const Field& key : write.partition_keys) keys.push_back({key.id});

  std::vector<PartitionRun> runs;
  for (Row first = 0, end = 0; first < batch.size(); first = end) {
    const auto has_same_keys = [&](Row row) {
      return std::is_eq(compare_rows(batch, first, batch, row, keys));
    };
    const auto later = std::views::iota(first + 1, static_cast<Row>(batch.size()));
    end = first + 1 + (std::ranges::partition_point(later, has_same_keys) - later.begin());
    PartitionRun& run = runs.emplace_back(std::string(), first, end - first);
    for (const Field& key : write.partition_keys) {
      run.folder += partition_folder(key.name, batch[key.id].value(first)) + '/';
    }
  }
  return runs;
}

Destination& Partitions::of(const std::string& folder) {
  if (folder == last_folder_) return destinations_.back();
  end_last();
  last_folder_ = folder;
  const std::string path = write_.root + folder;
  return destinations_.emplace_back(run_, write_,
                                    path_in(path, name_of(write_.destinations[0].path)), writer_);
}

void Partitions::end_last() {
  if (destinations_.empty()) return;
  run_.check_interrupted();
  for (OutputFile& file : destinations_.back().end()) ended_.push_back(&file);
}

std::vector<OutputFile*> Partitions::end() {
  end_last();
  return std::move(ended_);
}

}  // namespace headrace
