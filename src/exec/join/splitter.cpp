#include "exec/join/splitter.h"
#include "exec/batch_bytes.h"

#include <utility>

namespace headrace {

Splitter::Splitter(const JoinShape& shape, JoinSide side, BatchStore& store, const Options& options)
    : shape_(shape),
      side_(side),
      store_(store),
      options_(options),
      partitioner_(HashPartitioning(options.partitions, options.depth), options.buffer_bytes,
                   [this](std::size_t partition, const Batch& rows) { write(partition, rows); }),
      written_(options.partitions) {}

void Splitter::add(const Batch& batch) {
  if (options_.partitions == 1) return write(0, batch);
  partitioner_.add(batch, shape_.partition_hashes(batch, side_));
}

std::vector<Tickets> Splitter::finish() {
  partitioner_.flush();
  return std::move(written_);
}

void Splitter::write(std::size_t partition, const Batch& rows) {
  in_slices(rows, options_.batch_rows,
            [&](const Batch& slice) { written_[partition].push_back(store_.spill(slice)); });
}

}  // namespace headrace
