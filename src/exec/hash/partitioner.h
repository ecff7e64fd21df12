// Deals rows into partitions by some bits of their hashes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "column/batch.h"

namespace headrace {

/// The bits of a hash that choose a partition. Each split takes the next ones from the top.
struct HashBits {
  int used = 0;
  int count = 0;

  std::size_t partitions() const { return std::size_t{1} << count; }
  std::size_t of(std::uint64_t hash) const { return (hash << used) >> (64 - count); }
  HashBits next(int more) const { return {used + count, more}; }
  /// False once they reach the half of the hash that tables use.
  bool are_left() const { return used + count <= 32; }
};

/// Gathers each partition's rows, in sequence, into batches that are worth handling. Used by one
/// thread at a time.
class Partitioner {
 public:
  /// Takes a partition's next batch, which owns all it holds.
  using Deliver = std::function<void(std::size_t partition, Batch)>;

  /// It holds about `bytes` in all.
  Partitioner(HashBits bits, std::size_t bytes, Deliver deliver);

  /// All batches have the same columns.
  void add(const Batch& batch, std::span<const std::uint64_t> hashes);
  /// Delivers all that it holds.
  void flush();

 private:
  struct Bin {
    std::vector<Column> columns;
    std::size_t rows = 0;
    std::size_t heap_bytes = 0;
  };

  void start(const Batch& batch);
  void append(std::size_t partition, std::span<const Column> columns, Rows rows);
  void deliver(std::size_t partition);

  HashBits bits_;
  std::size_t bin_bytes_;
  Deliver deliver_;
  std::vector<Bin> bins_;
  std::vector<ColumnId> ids_;
  std::size_t bin_rows_ = 0;
  std::vector<Row> sorted_;
};

}  // namespace headrace
