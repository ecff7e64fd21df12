#include "cluster/plan/sizing.h"

#include <algorithm>

namespace headrace::cluster {
namespace {

constexpr std::uint64_t kLeastReadBytes = std::uint64_t{256} << 10;
constexpr std::uint64_t kLeastReceivedBytes = std::uint64_t{1} << 20;
/// About the most that a lost worker takes with it.
constexpr std::uint64_t kMaxTaskBytes = std::uint64_t{1} << 30;
constexpr std::uint64_t kMaxTasks = 2048;
/// A sender keeps a buffer for each.
constexpr std::uint64_t kMaxPartitions = 512;
constexpr std::uint64_t kMaxSetPiecesPerWorker = 4;

std::uint64_t parts_of(std::uint64_t whole, std::uint64_t part) {
  return std::max<std::uint64_t>((whole + part - 1) / part, 1);
}

/// The same number for each worker.
std::uint64_t in_waves(std::uint64_t workers, std::uint64_t bytes, std::uint64_t most) {
  const std::uint64_t max_waves = std::max<std::uint64_t>(most / workers, 1);
  return std::min(most, workers * std::min(parts_of(bytes, workers * kMaxTaskBytes), max_waves));
}

std::size_t tasks_for(const Sizing& sizing, std::uint64_t bytes, std::uint64_t worthwhile) {
  if (sizing.piece_bytes == 0)
    return std::min(worthwhile, in_waves(sizing.workers, bytes, kMaxTasks));
  return std::min(
      {parts_of(bytes, sizing.piece_bytes), kMaxSetPiecesPerWorker * sizing.workers, kMaxTasks});
}

}  // namespace

std::size_t Sizing::readers(std::uint64_t bytes, std::size_t files) const {
  return tasks_for(*this, bytes, std::max(parts_of(bytes, kLeastReadBytes), files));
}

std::size_t Sizing::receivers(std::uint64_t bytes) const {
  return tasks_for(*this, bytes, parts_of(bytes, kLeastReceivedBytes));
}

std::size_t Sizing::partitions(std::uint64_t estimated_bytes) const {
  return in_waves(workers, estimated_bytes, kMaxPartitions);
}

bool Sizing::broadcasts(std::uint64_t estimated_bytes) const {
  constexpr std::uint64_t kPartOfLimit = 8;
  return estimated_bytes <= (piece_bytes == 0 ? memory_limit / kPartOfLimit : piece_bytes);
}

}  // namespace headrace::cluster
