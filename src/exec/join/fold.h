#pragma once

#include <memory>
#include <optional>

#include "exec/operator.h"
#include "exec/worker.h"

namespace headrace {

/// Turns the neighbouring rows that came from one driver row into one row, in parallel. Such a run
/// may cross batches. Where it may cross pieces too, each piece hands its last run on to the next.
class RunFold : public Operator {
 public:
  /// Rows of one run are equal in the Int column `position`, which a Join before `step` adds. If a
  /// summary grows with its run, it gives its size in the Int column `bytes`.
  RunFold(const Run& run, const Step& step, ColumnId position, std::optional<ColumnId> bytes = {})
      : run_(run), step_(step), position_(position), bytes_(bytes) {}

  std::unique_ptr<Consumer> consumer(std::size_t input, Worker& worker, Receiver& next) final;
  void finish(Outlet& outlet) final;

 private:
  class Folder;

  /// One row for each run. Run i has the rows from `starts[i]` to `starts[i + 1]`. It may push rows
  /// that need not wait for their run to end, if `give` pushes none.
  virtual Batch summarise(const Batch& rows, Rows starts, Receiver& next) const = 0;
  /// One row for two that summarise parts of the same run.
  virtual Batch merge(const Batch& earlier, const Batch& later) const = 0;
  /// Takes the summaries of whole runs, in sequence within a piece.
  virtual void give(Batch runs, Worker& worker, Receiver& next) = 0;

  /// In the stage in hand: whether the rows have been held, or have crossed, since that Join.
  bool runs_cross_pieces() const;

  const Run& run_;
  const Step& step_;
  ColumnId position_;
  std::optional<ColumnId> bytes_;
  Turnstile turnstile_;
  /// The last run of the pieces that have left the turnstile.
  std::optional<Batch> carried_;
};

}  // namespace headrace
