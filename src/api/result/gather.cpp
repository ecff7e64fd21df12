#include "api/result/gather.h"

#include "exec/ordered_operator.h"
#include "exec/run.h"
#include "exec/source/undeclared_names.h"
#include "exec/task.h"

namespace headrace::api {
namespace {

struct GatherPiece : PieceState {
  Chunk chunk;
};

class Gather final : public OrderedOperator<GatherPiece> {
 public:
  Gather(Run& run, const ResultColumns& columns, std::function<void(Chunk)> take)
      : run_(run), columns_(columns), take_(std::move(take)) {}

  void finish(Outlet& /*outlet*/) override {
    if (!has_rows_) take_(empty_chunk(run_, columns_));
  }

 private:
  void prepare(GatherPiece& piece) override {
    if (piece.held_rows > 0) piece.chunk = chunk_of(concat(piece.batches), columns_);
  }

  void in_order(GatherPiece& piece) override {
    if (piece.held_rows == 0) return;
    has_rows_ = true;
    take_(std::exchange(piece.chunk, {}));
  }

  Run& run_;
  const ResultColumns& columns_;
  std::function<void(Chunk)> take_;
  bool has_rows_ = false;
};

}  // namespace

std::unique_ptr<Operator> make_gather(Run& run, const ResultColumns& columns,
                                      const std::function<void(Chunk)>& take) {
  return std::make_unique<Gather>(run, columns, take);
}

Chunk empty_chunk(Run& run, const ResultColumns& columns) {
  Chunk chunk;
  for (std::string& name :
       undeclared_names(run.task().whole, columns.extras_from, &run.sources())) {
    chunk.undeclared.emplace_back(std::move(name), Column::nulls(Kind::String, 0));
  }
  return chunk;
}

}  // namespace headrace::api
