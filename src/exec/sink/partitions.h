// A Sink's `key=value` folders. Rows arrive sorted by the keys, so one file is open at a time.
#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "column/batch.h"
#include "exec/sink/destination.h"

namespace headrace {

/// Neighbouring rows of one partition.
struct PartitionRun {
  std::string folder;  ///< Below the Sink's root, with a slash at the end.
  std::size_t first = 0;
  std::size_t count = 0;
};

std::vector<PartitionRun> partition_runs(const Write& write, const Batch& batch);

/// Calls never overlap, and come in row sequence.
class Partitions {
 public:
  /// All files share `writer`, and so their columns.
  Partitions(Run& run, const Write& write, std::shared_ptr<Writer> writer)
      : run_(run), write_(write), writer_(std::move(writer)) {}

  /// Ends the partition before, if this is another.
  Destination& of(const std::string& folder);
  /// Ends the last partition, and returns all files for the caller to close.
  std::vector<OutputFile*> end();

 private:
  void end_last();

  Run& run_;
  const Write& write_;
  std::shared_ptr<Writer> writer_;
  std::deque<Destination> destinations_;
  std::string last_folder_;
  std::vector<OutputFile*> ended_;
};

}  // namespace headrace
