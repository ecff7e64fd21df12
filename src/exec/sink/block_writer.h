#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <mutex>

#include "format/writer.h"
#include "storage/output_transaction.h"

namespace headrace {

/// Writes at an offset, and has the file synced in the background as it grows.
void write_staged(const StagedFile& staged, std::uint64_t offset, std::string_view bytes);

/// Writes a file whose bytes come from slow jobs. A Sink's turn only queues the jobs, which fixes
/// their sequence, and workers run them after their turns. Thread-safe. Once a job has failed, each
/// call that runs jobs raises its error.
class BlockWriter {
 public:
  /// Workers wait while more than `max_ready` jobs are between their two steps.
  BlockWriter(StagedFile& staged, std::size_t max_ready) : staged_(staged), max_ready_(max_ready) {}

  void add(BlockJob job);
  /// Runs jobs until none is left that no other thread is working on.
  void work() { run(/*to_end=*/false); }
  /// Returns the size of the file, once all jobs are done.
  std::uint64_t flush();

 private:
  struct Block {
    BlockJob job;
    BlockFinisher finisher = nullptr;
  };

  void run(bool to_end);
  void prepare_next(std::unique_lock<std::mutex>& lock);
  void write_first(std::unique_lock<std::mutex>& lock);

  StagedFile& staged_;
  std::size_t max_ready_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Block> blocks_;  // Until they are written.
  std::size_t claimed_ = 0;   // The first so many have been started.
  std::size_t ready_ = 0;
  std::uint64_t size_ = 0;
  std::exception_ptr failure_;
};

}  // namespace headrace
