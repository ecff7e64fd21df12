// Totals groups whose rows are neighbours, on all workers at once.
//
// Each piece totals its own runs of equal keys. Only its first and last can belong to groups that
// reach into other pieces, so pieces pass a turnstile to add the first to the group that is still
// open, and to leave the last open in its place. Nothing here relies on the keys being sorted.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "exec/aggregate/grouping.h"
#include "exec/operator.h"

namespace headrace {

class GroupStream final : public Operator {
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

  std::unique_ptr<Consumer> consumer(std::size_t input, Worker& worker, Receiver& next) override;
  /// Gives the last group.
  void finish(Outlet& outlet) override;

 private:
  class PieceGroups;
  /// One group, if it has a key.
  struct Group {
    std::optional<Batch> key;
    Totals totals;
  };

  void set_aside(Group& group, bool is_first) const;
  bool same_key(const Batch& a, std::size_t a_row, const Batch& b) const;
  void give_out(Batch keys, Totals& totals, std::size_t first, Worker& worker,
                Receiver& next) const;

  Grouping& grouping_;
  Options options_;
  ColumnSet key_set_;
  std::vector<SortKey> comparison_;
  Turnstile turnstile_;
  Group open_;
  bool open_is_first_ = true;
};

}  // namespace headrace
