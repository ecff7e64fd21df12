// Into how many tasks work is cut. A task costs milliseconds, so they are few and large.
#pragma once

#include <cstddef>
#include <cstdint>

namespace headrace::cluster {

struct Sizing {
  std::uint64_t workers = 1;
  /// As in `ClusterOptions`.
  std::uint64_t piece_bytes = 0;
  std::uint64_t memory_limit = 0;

  std::size_t readers(std::uint64_t bytes, std::size_t files) const;
  /// For bytes that have crossed.
  std::size_t receivers(std::uint64_t bytes) const;
  /// Of a hash crossing, which must be known before its size is.
  std::size_t partitions(std::uint64_t estimated_bytes) const;
  /// Whether every task of a Combine should get the whole of such a build side.
  bool broadcasts(std::uint64_t estimated_bytes) const;
};

}  // namespace headrace::cluster
