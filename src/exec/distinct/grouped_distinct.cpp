#include <variant>

#include "exec/groups/open_group.h"
#include "exec/operators.h"
#include "exec/ordered_operator.h"

namespace headrace {
namespace {

struct GroupedDistinctPiece : PieceState {
  /// For each batch, the rows that start a group.
  std::vector<std::vector<Row>> starts;
  std::size_t groups = 0;
  bool continues = false;
};

class GroupedDistinct final : public OrderedOperator<GroupedDistinctPiece> {
 public:
  explicit GroupedDistinct(std::span<const ColumnId> keys) : open_(keys) {}

 private:
  void prepare(GroupedDistinctPiece& piece) override {
    piece.starts.clear();
    piece.groups = 0;
    for (const Batch* before = nullptr; const Batch& batch : piece.batches) {
      std::vector<Row>& starts = piece.starts.emplace_back(open_.key().bounds(batch));
      starts.pop_back();
      if (before != nullptr && open_.key().continues(*before, batch)) starts.erase(starts.begin());
      piece.groups += starts.size();
      before = &batch;
    }
  }

  void in_order(GroupedDistinctPiece& piece) override {
    OpenGroup<std::monostate>::Group closed;
    const auto keep_nothing = [](std::monostate& /*state*/, std::size_t /*group*/) {};
    piece.continues = open_.carry(piece.batches, piece.groups, closed, keep_nothing).first > 0;
  }

  void emit(GroupedDistinctPiece& piece) override {
    for (std::size_t i = 0; i < piece.batches.size(); ++i) {
      std::vector<Row>& starts = piece.starts[i];
      if (i == 0 && piece.continues) starts.erase(starts.begin());
      if (!starts.empty()) piece.next.push(piece.batches[i].select(std::move(starts)));
    }
  }

  OpenGroup<std::monostate> open_;
};

}  // namespace

std::unique_ptr<Operator> make_grouped_distinct(std::span<const ColumnId> keys) {
  return std::make_unique<GroupedDistinct>(keys);
}

}  // namespace headrace
