// Columns that a step only passes on need not follow its keys through partitions and sorts. They
// wait on disk in row sequence, and rejoin their rows once those are back in that sequence.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "exec/operator.h"
#include "exec/spill/batch_store.h"

namespace headrace {

class Run;

class CarriedColumns {
 public:
  /// `position` is an Int column.
  CarriedColumns(Run& run, MemoryAccount& account, ColumnSet carried, ColumnId position);

  /// Takes the columns out of a batch whose positions rise by one. Thread-safe.
  void set_aside(Batch& batch);

  /// Sorts rows by position, and gives them out with their columns. Rows may be missing or repeat.
  Operator& sorter() { return *sorter_; }
  void finish(Outlet& outlet);

 private:
  class Fetcher;
  struct Stored {
    std::int64_t first_position = 0;
    BatchStore::Ticket ticket;
  };

  Run& run_;
  ColumnSet carried_;
  ColumnId position_;
  std::unique_ptr<BatchStore> store_;
  std::atomic<std::uint64_t> bytes_ = 0;
  std::unique_ptr<Operator> sorter_;

  std::mutex mutex_;
  std::vector<Stored> stored_;
};

}  // namespace headrace
