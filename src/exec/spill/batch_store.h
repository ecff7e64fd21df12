// Where operators keep rows: in memory while their account allows, and on disk after that.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>

#include "base/memory.h"
#include "column/batch.h"
#include "exec/spill/spill_file.h"

namespace headrace {

/// Thread-safe. Its file, if it comes to need one, vanishes with it or with the process.
class BatchStore {
 public:
  /// A stored batch. It is small, and valid as long as the store.
  struct Ticket {
    std::uint64_t place = 0;
    std::uint32_t rows = 0;
    std::uint32_t bytes = 0;  ///< In memory, once it is fetched.
  };

  BatchStore(SpillSpace& space, MemoryAccount& account) : account_(account), file_(space) {}
  ~BatchStore();

  /// Keeps a compact copy. If the account is full, it goes to disk.
  Ticket put(const Batch& batch);
  /// Straight to disk, for a caller that is freeing memory.
  Ticket spill(const Batch& batch);
  /// A compact batch, as often as needed.
  Batch get(Ticket ticket) const;
  /// The last `get`: it frees the batch's memory.
  Batch take(Ticket ticket);
  /// As `take`, for a batch that is not wanted.
  void drop(Ticket ticket);
  /// Moves all that is in memory to disk. Tickets stay valid.
  void spill_all();

 private:
  /// A batch that was put in memory.
  struct Slot {
    std::optional<Batch> batch;
    std::size_t reserved = 0;
    std::uint64_t place = 0;  ///< In the file, after `spill_all`.
  };

  std::uint64_t write(const Batch& batch, std::size_t bytes);
  Batch load(Slot slot) const;

  MemoryAccount& account_;
  SpillFile file_;
  mutable std::mutex mutex_;
  std::deque<Slot> slots_;
  std::vector<std::size_t> free_slots_;
};

}  // namespace headrace
