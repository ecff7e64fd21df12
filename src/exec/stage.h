// One parallel pass over a sequence of pieces, and the rule for which of its failures is reported.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "exec/failure/failure.h"
#include "exec/operator.h"
#include "exec/worker.h"

namespace headrace {

/// One worker's consumers in a stage.
struct Chain {
  /// Set last, once the chain is whole.
  Receiver* head = nullptr;
  /// Upstream ones first.
  std::vector<std::unique_ptr<Consumer>> consumers;
};

class Stage {
 public:
  /// Fills a worker's chain when it gets its first piece.
  using Wiring = std::function<void(Worker&, Chain&)>;

  /// Runs all pieces, or raises the failure that comes first in row sequence.
  static void run(Run& run, Pieces pieces, const Wiring& wiring);

  /// Gives the worker one more consumer, which the caller pushes to and whose pieces it ends.
  static void adopt(Worker& worker, std::unique_ptr<Consumer> consumer);

 private:
  friend class Turnstile;
  friend class Worker;

  struct Cancelled {};
  class Entry;

  Stage(Run& run, Pieces pieces, const Wiring& wiring);

  void work(unsigned index);
  /// Empty at the end.
  PieceWork next_piece(Worker& worker);
  Claim claim(Worker& worker);
  /// With `past_limit_is_moot`, the failure does not count if it lies after the position of `stop`.
  void fail(Failure failure, bool past_limit_is_moot);
  void stop(RowPosition position);
  void cancel_after(std::uint64_t piece);
  void raise_first_failure() const;
  bool has_failed() const;

  void check_cancelled(std::uint64_t piece) const;
  /// Returns once `turn` holds `piece`.
  void wait(const std::atomic<std::uint64_t>& turn, std::uint64_t piece);
  void wake_waiters();

  Run& run_;
  const Wiring& wiring_;
  const std::uint64_t first_piece_;
  std::vector<std::vector<std::unique_ptr<Consumer>>> adopted_;  // By worker.

  bool has_helpers_ = false;  // Only worker 0 uses it.

  std::mutex claiming_;
  Pieces pieces_;
  bool exhausted_ = false;

  mutable std::mutex mutex_;
  std::condition_variable turn_changed_;
  std::atomic<unsigned> waiters_ = 0;
  std::atomic<std::uint64_t> last_needed_piece_ = ~std::uint64_t{0};
  std::optional<Failure> failure_;
  std::optional<Failure> moot_past_limit_;
  std::optional<RowPosition> limit_;
};

}  // namespace headrace
