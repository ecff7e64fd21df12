// The steps that count rows in row sequence: Limit and RowCap.
#include <algorithm>
#include <atomic>

#include "exec/operators.h"
#include "exec/ordered_operator.h"
#include "exec/run.h"
#include "plan/steps/join.h"
#include "plan/steps/pass_through.h"

namespace headrace {
namespace {

/// Up to here, stopping the read at the very row matters more than working in parallel.
constexpr std::uint64_t kSmallLimit = 100'000;

class LimitOperator final : public OrderedOperator<> {
 public:
  explicit LimitOperator(const Limit& limit)
      : stops_read_(limit.stops_read), left_(limit.rows), to_skip_(limit.skipped) {}

 private:
  void start(PieceState& piece) override {
    if (stops_read_ && left_ == 0) piece.worker.stop_after(0);
    if (stops_read_ && left_ <= kSmallLimit) piece.max_held_rows = 1;
  }

  void in_order(PieceState& piece) override {
    for (Batch& batch : piece.batches) batch = admit(batch, piece.worker);
  }

  void emit(PieceState& piece) override {
    for (Batch& batch : piece.batches) {
      if (!batch.empty()) piece.next.push(std::move(batch));
    }
  }

  /// The front of `batch` that is within the limit.
  Batch admit(const Batch& batch, Worker& worker) {
    const std::size_t count = std::min<std::uint64_t>(batch.size(), left_);
    if (count == 0) return {};
    left_ -= count;
    if (left_ == 0 && stops_read_) worker.stop_after(batch.ordinal(static_cast<Row>(count - 1)));
    const std::size_t skipped = std::min<std::uint64_t>(count, to_skip_);
    to_skip_ -= skipped;
    return count - skipped == batch.size() ? batch : batch.slice(skipped, count - skipped);
  }

  bool stops_read_;
  std::atomic<std::uint64_t> left_;
  std::uint64_t to_skip_;
};

/// Rows pass at once, and each piece learns only at its turn how many came before it. It keeps the
/// ordinals of its rows until then, to fail at the very row that passed the cap.
class RowCapOperator final : public OrderedOperator<> {
 public:
  RowCapOperator(Run& run, const Step& step)
      : step_(step), node_(run.node(step)), max_rows_(step.as<RowCap>()->rows) {}

 private:
  void add(PieceState& piece, Batch batch) override {
    constexpr std::uint64_t kMaxRowsAhead = std::uint64_t{1} << 18;
    piece.batches.emplace_back(batch).keep({});
    piece.held_rows += batch.size();
    piece.next.push(std::move(batch));
    if (piece.held_rows > kMaxRowsAhead || rows_ + piece.held_rows > max_rows_) take_turn(piece);
  }

  void in_order(PieceState& piece) override {
    for (const Batch& batch : piece.batches) {
      const std::uint64_t room = max_rows_ - rows_;
      if (batch.size() > room) {
        piece.worker.fail(step_, batch, static_cast<Row>(room), exceeded());
        // The rest of a runaway piece may be endless.
        exceeded().raise();
      }
      rows_ += batch.size();
    }
  }

  Diagnostic exceeded() const { return row_cap_exceeded(node_, max_rows_); }

  const Step& step_;
  const PlannedNode& node_;
  std::uint64_t max_rows_;
  std::atomic<std::uint64_t> rows_ = 0;
};

}  // namespace

std::unique_ptr<Operator> make_limit(const Limit& limit) {
  return std::make_unique<LimitOperator>(limit);
}

Diagnostic row_cap_exceeded(const PlannedNode& node, std::uint64_t max_rows) {
  return Diagnostic::error("E325", formatted("`{}` gives more than its `max_output_rows` of {}",
                                             node.name, counted(max_rows, "row")))
      .at(node.span)
      .help("filter its inputs or match fewer rows, or raise the cap if this many rows are meant");
}

std::unique_ptr<Operator> make_row_cap(Run& run, const Step& step) {
  return std::make_unique<RowCapOperator>(run, step);
}

}  // namespace headrace
