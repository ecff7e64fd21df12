// A join of two inputs that are sorted by its keys.
//
// The build side waits on disk, in batches whose first and last keys are known. A driver batch
// loads the few that its own keys reach, and probes them as any table. So workers need no turns.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "exec/join/probe.h"

namespace headrace {

/// A batch of build rows, with the keys of its first and its last row, as `merge_keys` gives them.
struct SortedPart {
  BatchStore::Ticket ticket;
  Batch ends;
};

/// The order in which both sides come. A key's column id is its place in `JoinShape::keys`.
using MergeOrder = std::vector<SortKey>;

Batch merge_keys(const SideKeys& keys);
/// For `SortedPart::ends`.
Batch end_keys(const SideKeys& keys);

class MergedJoin {
 public:
  /// `parts` are in sequence. For an as-of join the order ends with the time, and no two rows tie.
  MergedJoin(Run& run, const JoinShape& shape, BatchStore& store, std::vector<SortedPart> parts,
             MergeOrder order);

  /// Whether the rows of each single key are few enough to hold.
  bool has_short_runs() const;

  /// Pushes to `next` what a Probe does.
  std::unique_ptr<Consumer> driver_consumer(Worker& worker, Receiver& next);

  std::size_t parts() const { return parts_.size(); }
  /// Once all driver rows have been through, for a Join that keeps unpaired build rows.
  void give_unpaired(std::size_t part, Receiver& next) const;

 private:
  class DriverConsumer;

  /// Some neighbouring parts.
  struct Reach {
    std::size_t first = 0;
    std::size_t end = 0;
  };

  /// The parts that can hold a match for that row.
  Reach reach_of(const Batch& keys, Row row) const;
  std::size_t bytes_of(Reach reach) const {
    return bytes_before_[reach.end] - bytes_before_[reach.first];
  }
  std::unique_ptr<BuildTable> load(Reach reach) const;
  void keep_pairings(const BuildTable& table, Reach reach);

  Run& run_;
  const JoinShape& shape_;
  BatchStore& store_;
  std::vector<SortedPart> parts_;
  MergeOrder order_;
  std::vector<std::size_t> bytes_before_ = {0};
  /// What one worker's table may take.
  std::size_t max_bytes_;

  std::mutex mutex_;
  /// For each part, a bit for each row.
  std::vector<std::vector<bool>> paired_;
};

}  // namespace headrace
