#include "exec/join/splitter.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace headrace {
namespace {

HashBits bits_for(std::size_t partitions) {
  return {0, std::max(std::bit_width(partitions - 1), 1)};
}

}  // namespace

Splitter::Splitter(const JoinShape& shape, JoinSide side, BatchStore& store, const Options& options)
    : shape_(shape),
      side_(side),
      store_(store),
      options_(options),
      // Bins past the last partition stay empty.
      partitioner_(
          bits_for(options.partitions),
          options.buffer_bytes / options.partitions * bits_for(options.partitions).partitions(),
          [this](std::size_t partition, const Batch& rows) { write(partition, rows); }),
      written_(options.partitions) {}

void Splitter::add(const Batch& batch) {
  if (options_.partitions == 1) return write(0, batch);
  // An odd multiplier mixes all bits into the high ones, differently at each depth.
  const std::uint64_t multiplier = 0x9E3779B97F4A7C15ULL * ((2ULL * options_.depth) + 1);
  const int shift = 64 - bits_for(options_.partitions).count;
  std::vector<std::uint64_t> hashes = shape_.partition_hashes(batch, side_);
  for (std::uint64_t& hash : hashes) {
    hash = (((hash * multiplier) >> 32) * options_.partitions >> 32) << shift;
  }
  partitioner_.add(batch, hashes);
}

std::vector<Tickets> Splitter::finish() {
  partitioner_.flush();
  return std::move(written_);
}

void Splitter::write(std::size_t partition, const Batch& rows) {
  for (std::size_t first = 0; first < rows.size(); first += options_.batch_rows) {
    const std::size_t count = std::min(options_.batch_rows, rows.size() - first);
    written_[partition].push_back(store_.spill(rows.slice(first, count)));
  }
}

}  // namespace headrace
