#include "exec/join/splitter.h"

#include <algorithm>
#include <utility>

namespace headrace {

void Splitter::add(Batch batch) {
  if (options_.partitions == 1) {
    written_[0].push_back(store_.spill(batch));
    return;
  }
  buffered_bytes_ += batch.bytes();
  buffer_.push_back(std::move(batch));
  if (buffered_bytes_ >= options_.buffer_bytes) flush();
}

std::vector<Tickets> Splitter::finish() {
  flush();
  return std::move(written_);
}

void Splitter::flush() {
  if (buffer_.empty()) return;
  const Batch whole = concat(std::exchange(buffer_, {}));
  buffered_bytes_ = 0;

  // An odd multiplier mixes all bits into the high ones, differently at each depth.
  const std::uint64_t multiplier = 0x9E3779B97F4A7C15ULL * ((2ULL * options_.depth) + 1);
  std::vector<std::vector<Row>> rows(options_.partitions);
  const auto write = [&](std::size_t partition) {
    written_[partition].push_back(store_.spill(whole.select(std::exchange(rows[partition], {}))));
  };
  Row row = 0;
  for (const std::uint64_t hash : shape_.partition_hashes(whole, side_)) {
    const std::size_t partition = (((hash * multiplier) >> 32) * options_.partitions) >> 32;
    rows[partition].push_back(row++);
    if (rows[partition].size() == options_.batch_rows) write(partition);
  }
  for (std::size_t partition = 0; partition < rows.size(); ++partition) {
    if (!rows[partition].empty()) write(partition);
  }
}

}  // namespace headrace
