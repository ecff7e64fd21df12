#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "exec/aggregate/group_table.h"
#include "exec/operator.h"

namespace headrace {

/// The groups that the workers share, divided by the hash of their keys. It holds each group once,
/// in half of the step's account or else on disk.
class GroupPartitions {
 public:
  explicit GroupPartitions(Grouping& grouping);
  ~GroupPartitions();

  /// Makes a splitter that delivers to the partitions. Each thread may have one, and reserves
  /// `splitter_bytes` for it.
  GroupSplitter splitter();
  std::size_t splitter_bytes() const { return splitter_bytes_; }

  /// Gives all groups, in no particular sequence.
  void finish(Outlet& outlet);

 private:
  struct StoredBatch;
  struct Partition;

  void receive(Partition& partition, const Batch& batch, Content content);
  void keep(Partition& partition, const Batch& batch, Content content);
  void total(Partition& partition, const Batch& batch, Content content);
  void stop_waiting(Partition& partition);
  bool try_hold(Partition& partition, std::size_t bytes);

  void finish_parts(GroupTable& table, std::span<const StoredBatch> parts,
                    HashPartitioning partitioning, const Worker& worker, Receiver& next);
  std::vector<std::vector<StoredBatch>> split(GroupTable& table, std::span<const StoredBatch> parts,
                                              HashPartitioning partitioning, const Worker& worker);

  Grouping& grouping_;
  /// Dropped at the end of `finish`, so that its file is gone before the results are written.
  std::optional<BatchStore> store_;
  std::size_t splitter_bytes_;
  HashPartitioning first_split_;
  std::size_t split_fan_out_;
  std::size_t max_held_;
  /// A table in which stored parts are totalled is split once it is larger.
  std::size_t max_reloaded_;
  std::vector<std::unique_ptr<Partition>> partitions_;
  /// The bytes of the partitions' tables and waiting rows together.
  std::atomic<std::size_t> held_ = 0;
};

}  // namespace headrace
