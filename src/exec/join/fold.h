#pragma once

#include <optional>

#include "exec/groups/open_group.h"
#include "exec/ordered_operator.h"

namespace headrace {

/// Its `batches` hold the summaries that have not been given yet.
struct FoldPiece : PieceState {
  bool runs_cross_pieces = false;
};

/// Turns the neighbouring rows that came from one driver row into one row, in parallel. Such a run
/// may cross batches, and in some stages pieces too.
class RunFold : public OrderedOperator<FoldPiece> {
 public:
  /// Rows of one run are equal in the Int column `position`, which a Join before `step` adds. If a
  /// summary grows with its run, it gives its size in the Int column `bytes`.
  RunFold(const Run& run, const Step& step, ColumnId position, std::optional<ColumnId> bytes = {})
      : run_(run), step_(step), position_(position), bytes_(bytes), open_({&position, 1}) {}

  void finish(Outlet& outlet) final;

 private:
  /// One row for each run. Run i has the rows from `starts[i]` to `starts[i + 1]`. It may push rows
  /// that need not wait for their run to end, if `give` pushes none.
  virtual Batch summarise(const Batch& rows, Rows starts, Receiver& next) const = 0;
  /// One row for two that summarise parts of the same run.
  virtual Batch merge(const Batch& earlier, const Batch& later) const = 0;
  /// Takes the summaries of whole runs, in sequence within a piece.
  virtual void give(Batch runs, Worker& worker, Receiver& next) = 0;

  void start(FoldPiece& piece) final;
  void add(FoldPiece& piece, Batch batch) final;
  void prepare(FoldPiece& piece) final;
  void in_order(FoldPiece& piece) final;
  void emit(FoldPiece& piece) final;

  /// Merges `run` with the first row of `later`, whose ordinal it takes.
  Batch continued(const Batch& run, const Batch& later) const;
  std::size_t bytes_of(const Batch& runs) const;
  void give_held(FoldPiece& piece);
  /// In the stage in hand: whether the rows have been held, or have crossed, since that Join.
  bool runs_cross_pieces() const;

  const Run& run_;
  const Step& step_;
  ColumnId position_;
  std::optional<ColumnId> bytes_;
  OpenGroup<Batch> open_;
};

}  // namespace headrace
