#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "exec/operator.h"

namespace headrace {

/// For a step that must see pieces in sequence. It holds a piece's batches until the piece ends, so
/// that its turn at a Turnstile is short, and the steps before and after it stay parallel.
class HoldingConsumer : public Consumer {
 public:
  static constexpr std::size_t kMaxRows = 32'768;

  /// A piece with `most_rows` or many bytes takes its turn early, and keeps it to its end.
  explicit HoldingConsumer(std::size_t most_rows = kMaxRows) : most_rows_(most_rows) {}

  void push(Batch batch) final {
    held_rows_ += batch.size();
    if (held_.size() >= kUnmeasuredBatches) {
      // A few rows that passed a filter would keep all that was read with them.
      batch.compact();
      held_bytes_ += batch.bytes();
    }
    held_.push_back(std::move(batch));
    if (held_rows_ >= most_rows_ || held_bytes_ >= kMaxBytes) release(false);
  }
  void end_piece() final { release(true); }

 protected:
  /// Gets the piece's next batches. With `ends_piece` there may be none, and it must leave.
  virtual void take_turn(std::vector<Batch> batches, bool ends_piece) = 0;

 private:
  /// Measuring copies a batch's columns, which most pieces are too short to need.
  static constexpr std::size_t kUnmeasuredBatches = 3;
  static constexpr std::size_t kMaxBytes = std::size_t{2} << 20;

  void release(bool ends_piece) {
    held_bytes_ = 0;
    held_rows_ = 0;
    take_turn(std::exchange(held_, {}), ends_piece);
  }

  std::size_t most_rows_;
  std::vector<Batch> held_;
  std::size_t held_rows_ = 0;
  std::size_t held_bytes_ = 0;
};

}  // namespace headrace
