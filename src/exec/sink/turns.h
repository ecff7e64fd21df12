#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "exec/sink/group_tracker.h"
#include "exec/worker.h"
#include "format/writer.h"

namespace headrace {

/// A worker's encoded rows that have no place in a file yet.
struct Pending {
  struct Share {
    std::unique_ptr<RowBuffer> rows;
    std::vector<KeyChanges> changes;
    std::string folder;  ///< Of its partition, if the Sink has any.
  };

  std::map<std::size_t, Share> shares;  ///< By destination, or partitions in sequence.
  std::size_t bytes = 0;
};

/// A Turnstile at which a piece that is done early need not wait: it parks its rows, and the worker
/// of the piece before writes them. Thread-safe.
class Turns {
 public:
  struct Parked {
    Worker worker;  ///< As it was when it ended that piece.
    Pending pending;
  };

  explicit Turns(std::size_t most_parked_bytes) : room_(most_parked_bytes) {}

  bool is_open(const Worker& worker) const { return turnstile_.is_open(worker); }
  void enter(const Worker& worker) const { turnstile_.enter(worker); }

  /// Ends the piece and swaps its rows for empty buffers, unless it has the turn or there is no
  /// room.
  bool try_park(const Worker& worker, Pending& pending);
  /// Returns the next piece if that is parked. The caller then has its turn.
  std::optional<Parked> leave(const Worker& worker);
  /// Takes back the emptied buffers of a parked piece.
  void recycle(Pending pending);

 private:
  Turnstile turnstile_;
  std::mutex mutex_;
  std::map<std::uint64_t, Parked> parked_;  // By piece.
  std::vector<Pending> spare_;
  std::size_t room_;
};

}  // namespace headrace
