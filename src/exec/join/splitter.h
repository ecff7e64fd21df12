#pragma once

#include <cstddef>
#include <vector>

#include "exec/hash/partitioner.h"
#include "exec/join/join_shape.h"
#include "exec/spill/batch_store.h"

namespace headrace {

using Tickets = std::vector<BatchStore::Ticket>;

/// Writes one worker's rows of one side to partitions on disk, each in sequence.
class Splitter {
 public:
  struct Options {
    std::size_t partitions = 1;
    /// How often these rows have been split before. Each time, the hash divides them anew.
    int depth = 0;
    std::size_t buffer_bytes = 0;
    std::size_t batch_rows = 0;
  };

  Splitter(const JoinShape& shape, JoinSide side, BatchStore& store, const Options& options);
  Splitter(Splitter&&) = delete;

  void add(const Batch& batch);
  /// The batches of each partition.
  std::vector<Tickets> finish();

 private:
  void write(std::size_t partition, const Batch& rows);

  const JoinShape& shape_;
  JoinSide side_;
  BatchStore& store_;
  Options options_;
  Partitioner partitioner_;
  std::vector<Tickets> written_;
};

}  // namespace headrace
