// A join whose build side does not fit in memory.
//
// Both sides are split by the hash of their equalities, and again where a partition is still too
// large. What no hash can divide is split by ranges if it is a band, sorted if it is an as-of join,
// and otherwise loaded a chunk at a time. The pairs go to a sorter, which returns them to driver
// sequence; as it is stable, and chunks come in build sequence, so do each row's matches. Only the
// driver's columns that a condition reads take this way. Where no sequence is needed, pairs leave
// as they are found.
#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "base/memory.h"
#include "exec/hash/partitioner.h"
#include "exec/join/band_split.h"
#include "exec/join/probe.h"
#include "exec/operator.h"
#include "exec/sort/carried_columns.h"

namespace headrace {

using Tickets = std::vector<BatchStore::Ticket>;

class SpilledJoin {
 public:
  /// `build` is in sequence, and on disk. Its rows hold their positions if unpaired ones are kept.
  SpilledJoin(Run& run, const JoinShape& shape, std::unique_ptr<BatchStore> store,
              const Tickets& build);

  std::unique_ptr<Consumer> driver_consumer(Worker& worker);
  /// Gives the rows of a Probe, then any unpaired build rows.
  void finish(Outlet& outlet);

 private:
  class PartitionWriter;
  class DriverConsumer;
  struct Partition {
    Tickets build;   ///< In sequence.
    Tickets driver;  ///< In any sequence.
  };
  /// Driver rows between one chunk and the next.
  struct Waiting {
    BatchStore::Ticket rows;
    /// The matches that each has had so far, as a Probe counts them. Absent while all are zero.
    std::optional<BatchStore::Ticket> seen;
  };
  enum class Pass : std::uint8_t { Screen, LastScreen, Match, LastMatch };

  std::size_t table_bytes(std::span<const BatchStore::Ticket> build) const;
  HashPartitioning partitioning_for(const Tickets& build, int depth) const;
  std::vector<Tickets> split(BatchStore& from, const Tickets& rows, JoinSide side,
                             HashPartitioning partitioning, BandSplit* bands = nullptr);
  std::vector<std::span<const BatchStore::Ticket>> cut_into_chunks(const Tickets& build) const;

  void join_partition(const Partition& partition, int depth);
  void join_by_bands(const Partition& partition);
  void join_whole(const Partition& partition);
  void join_by_chunks(const Partition& partition);
  void search_chunk(BuildTable& table, Pass pass, Waiting& waiting, Worker& worker, Receiver& next);
  void give_unpaired(const BuildTable& table);

  Run& run_;
  const JoinShape& shape_;
  std::unique_ptr<BatchStore> store_;
  Reservation reservation_;
  /// The account is divided between one table, or the buffers of a split, and the sorter.
  std::size_t table_limit_;
  CarriedColumns carried_;
  /// Where the pairs go, while it finishes.
  Outlet* pairs_ = nullptr;

  HashPartitioning first_split_;
  std::mutex mutex_;
  std::vector<Partition> partitions_;
};

}  // namespace headrace
