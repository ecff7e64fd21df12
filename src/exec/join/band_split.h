// Dividing a join on ranges, which no hash can divide.
//
// Driver rows are divided by their value for the first bound. A build row then goes to each part
// whose extreme values leave it a chance, which for a narrow band is one or two.
#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "exec/hash/partitioner.h"
#include "exec/join/join_shape.h"
#include "exec/spill/batch_store.h"

namespace headrace {

/// Thread-safe. All driver rows must be divided before any build row is.
class BandSplit {
 public:
  /// Whether the Join has two bounds, and gives the same if a build row is in several parts.
  static bool applies_to(const JoinShape& shape);

  /// At most `count` parts, cut by a sample of `build`.
  BandSplit(const JoinShape& shape, const BatchStore& store,
            std::span<const BatchStore::Ticket> build, std::size_t count);

  std::size_t count() const { return cuts_.size() + 1; }

  PartitionedRows divide(const Batch& rows, JoinSide side);
  /// Once the driver rows are divided: whether the sample's build rows go to few parts each.
  bool divides_well();

 private:
  PartitionedRows divide_driver(const SideKeys& keys, std::size_t size);
  PartitionedRows divide_build(const SideKeys& keys, std::size_t size) const;

  const JoinShape& shape_;
  /// The first bound's place among the keys. The second follows it.
  std::size_t first_bound_;
  Batch sample_;
  Column cuts_;
  std::mutex mutex_;
  /// For each part and bound, the driver value that passes most easily. Null while it has no row.
  std::vector<std::array<Value, 2>> extremes_;
};

}  // namespace headrace
