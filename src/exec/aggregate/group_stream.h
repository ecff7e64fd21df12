// Totals groups whose rows are neighbours, on all workers at once.
//
// Each piece totals its own runs of equal keys. In its turn it adds only the first to the group
// that is still open, and leaves the last open in its place. The keys need not be sorted.
#pragma once

#include <array>
#include <vector>

#include "exec/aggregate/grouping.h"
#include "exec/groups/open_group.h"
#include "exec/ordered_operator.h"

namespace headrace {

/// Its `batches` hold the key of each group in `totals`.
struct GroupStreamPiece : PieceState {
  Numbering numbering;
  Totals totals;
  std::uint64_t first_ordinal = 0;
  /// Of each group's first row, counted from `first_ordinal`.
  std::vector<Row> ordinals;
  /// The groups that the piece has given so far.
  std::uint64_t given = 0;

  /// The outcome of its turn: the group that was open before it, and its own whole groups.
  OpenGroup<Totals>::Group closed;
  RowRange whole = {0, 0};
};

class GroupStream final : public OrderedOperator<GroupStreamPiece> {
 public:
  struct Options {
    std::vector<ColumnId> keys;
    Content input = Content::Rows;
    /// Give each group's states, not its results.
    bool saves = false;
    /// If set, the first group and the last, which other tasks may continue, are saved here
    /// instead.
    std::array<Batch, 2>* seams = nullptr;
  };

  GroupStream(Grouping& grouping, Options options);

  /// Gives the last group.
  void finish(Outlet& outlet) override;

 private:
  using Piece = GroupStreamPiece;
  using Group = OpenGroup<Totals>::Group;

  void start(Piece& piece) override;
  void add(Piece& piece, Batch batch) override;
  void prepare(Piece& piece) override;
  void in_order(Piece& piece) override;
  void emit(Piece& piece) override;

  void total(Piece& piece, Batch batch);
  void note_groups(Piece& piece, Batch batch, std::vector<Row> starts) const;
  Batch with_ordinals(Piece& piece, const Batch& keys, std::size_t next_group) const;
  void set_aside(Group& group, bool is_first) const;
  void give_out(Batch keys, Totals& totals, std::size_t first, Worker& worker,
                Receiver& next) const;

  Grouping& grouping_;
  Options options_;
  ColumnSet key_set_;
  OpenGroup<Totals> open_;
  bool open_is_first_ = true;
};

}  // namespace headrace
