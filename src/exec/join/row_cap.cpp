// Rows pass at once, and each piece learns only at its turn how many came before it. It keeps the
// ordinals of its rows until then, to fail at the very row that passed the cap.
#include <atomic>
#include <utility>

#include "exec/join/join_operators.h"
#include "exec/run.h"
#include "exec/worker.h"
#include "plan/steps/join.h"

namespace headrace {
namespace {

class RowCapOperator final : public Operator {
 public:
  RowCapOperator(Run& run, const Step& step)
      : step_(step), node_(run.node(step)), most_rows_(step.as<RowCap>()->rows) {}

  std::unique_ptr<Consumer> consumer(std::size_t /*input*/, Worker& worker,
                                     Receiver& next) override {
    return std::make_unique<Counter>(*this, worker, next);
  }

 private:
  class Counter final : public Consumer {
   public:
    Counter(RowCapOperator& cap, Worker& worker, Receiver& next)
        : cap_(cap), worker_(worker), next_(next) {}

    void push(Batch batch) override {
      constexpr std::uint64_t kMaxRowsAhead = std::uint64_t{1} << 18;
      uncounted_.emplace_back(batch).keep({});
      uncounted_rows_ += batch.size();
      next_.push(std::move(batch));
      if (uncounted_rows_ > kMaxRowsAhead || cap_.rows_ + uncounted_rows_ > cap_.most_rows_)
        count();
    }

    void end_piece() override {
      count();
      cap_.turnstile_.leave(worker_);
    }

   private:
    void count() {
      cap_.turnstile_.enter(worker_);
      for (const Batch& batch : std::exchange(uncounted_, {})) {
        const std::uint64_t room = cap_.most_rows_ - cap_.rows_;
        if (batch.size() > room) {
          worker_.fail(cap_.step_, batch.ordinal(static_cast<Row>(room)), cap_.exceeded());
          // The rest of a runaway piece may be endless.
          cap_.exceeded().raise();
        }
        cap_.rows_ += batch.size();
      }
      uncounted_rows_ = 0;
    }

    RowCapOperator& cap_;
    Worker& worker_;
    Receiver& next_;
    std::vector<Batch> uncounted_;
    std::uint64_t uncounted_rows_ = 0;
  };

  Diagnostic exceeded() const { return row_cap_exceeded(node_, most_rows_); }

  const Step& step_;
  const PlannedNode& node_;
  std::uint64_t most_rows_;
  Turnstile turnstile_;
  std::atomic<std::uint64_t> rows_ = 0;
};

}  // namespace

Diagnostic row_cap_exceeded(const PlannedNode& node, std::uint64_t most_rows) {
  return Diagnostic::error("E325", formatted("`{}` gives more than its `max_output_rows` of {}",
                                             node.name, counted(most_rows, "row")))
      .at(node.span)
      .help("narrow its `where`, or raise the cap if this many rows are meant");
}

std::unique_ptr<Operator> make_row_cap(Run& run, const Step& step) {
  return std::make_unique<RowCapOperator>(run, step);
}

}  // namespace headrace
