#include "exec/join/fold.h"

#include <deque>
#include <numeric>
#include <utility>

#include "exec/batch_bytes.h"
#include "exec/run.h"
#include "plan/steps/join.h"

namespace headrace {

class RunFold::Folder final : public Consumer {
 public:
  Folder(RunFold& fold, Worker& worker, Receiver& next)
      : fold_(fold), worker_(worker), next_(next), hands_on_(fold.runs_cross_pieces()) {}

  void push(Batch batch) override {
    // A piece that fans out this far stops holding its runs, though it may have to wait for that.
    constexpr std::size_t kMaxRowsAhead = std::size_t{1} << 15;
    Batch runs = fold_.summarise(batch, run_starts(batch), next_);
    const std::span<const std::int64_t> sizes = sizes_of(runs);
    bytes_in_piece_ += static_cast<std::size_t>(std::reduce(sizes.begin(), sizes.end()));
    rows_in_piece_ += batch.size();
    append(held_, std::move(runs));
    const std::size_t most_bytes = batch_bytes(fold_.run_);
    if (rows_in_piece_ < kMaxRowsAhead && bytes_in_piece_ < most_bytes) return;
    if (hands_on_) take_turn();
    std::optional<Batch> open = take_last_run();
    give_held();
    // Only one worker at a time lets a summary grow large.
    if (fold_.bytes_ && std::cmp_greater(sizes_of(*open).front(), most_bytes))
      fold_.turnstile_.enter(worker_);
    held_.push_back(std::move(*open));
  }

  void end_piece() override {
    if (hands_on_) {
      take_turn();
      if (const std::optional<Batch> open = take_last_run()) fold_.carried_ = open->compacted();
      fold_.turnstile_.leave(worker_);
    }
    rows_in_piece_ = bytes_in_piece_ = 0;
    give_held();
    if (hands_on_ || !fold_.bytes_) return;
    fold_.turnstile_.enter(worker_);
    fold_.turnstile_.leave(worker_);
  }

 private:
  std::span<const std::int64_t> sizes_of(const Batch& runs) const {
    if (!fold_.bytes_) return {};
    return runs[*fold_.bytes_].values<std::int64_t>();
  }

  std::int64_t position(const Batch& batch, std::size_t row) const {
    return batch[fold_.position_].values<std::int64_t>()[row];
  }

  std::vector<Row> run_starts(const Batch& batch) const {
    const std::span<const std::int64_t> positions = batch[fold_.position_].values<std::int64_t>();
    std::vector<Row> starts(positions.size() + 1);
    std::size_t runs = 1;
    for (Row row = 1; row < positions.size(); ++row) {
      starts[runs] = row;
      runs += Row{positions[row] != positions[row - 1]};
    }
    starts[runs] = static_cast<Row>(positions.size());
    starts.resize(runs + 1);
    return starts;
  }

  void append(std::deque<Batch>& runs, Batch later) const {
    if (runs.empty() || position(runs.back(), runs.back().size() - 1) != position(later, 0)) {
      runs.push_back(std::move(later));
      return;
    }
    Batch merged = fold_.merge(pop_last(runs), later.slice(0, 1));
    merged.set_ordinals(later.ordinal(0));
    runs.push_back(std::move(merged));
    if (later.size() > 1) runs.push_back(later.slice(1, later.size() - 1));
  }

  static Batch pop_last(std::deque<Batch>& runs) {
    const Batch batch = std::move(runs.back());
    runs.pop_back();
    if (batch.size() > 1) runs.push_back(batch.slice(0, batch.size() - 1));
    return batch.slice(batch.size() - 1, 1);
  }

  std::optional<Batch> take_last_run() {
    if (held_.empty()) return std::nullopt;
    return pop_last(held_);
  }

  /// Puts the run that earlier pieces left open in front of this piece's.
  void take_turn() {
    fold_.turnstile_.enter(worker_);
    if (held_.empty() || !fold_.carried_) return;
    std::deque<Batch> front = {*std::exchange(fold_.carried_, std::nullopt)};
    append(front, std::move(held_.front()));
    held_.pop_front();
    held_.insert(held_.begin(), front.begin(), front.end());
  }

  void give_held() {
    for (; !held_.empty(); held_.pop_front()) fold_.give(std::move(held_.front()), worker_, next_);
  }

  RunFold& fold_;
  Worker& worker_;
  Receiver& next_;
  bool hands_on_;
  std::deque<Batch> held_;
  std::size_t rows_in_piece_ = 0;
  std::size_t bytes_in_piece_ = 0;
};

std::unique_ptr<Consumer> RunFold::consumer(std::size_t /*input*/, Worker& worker, Receiver& next) {
  return std::make_unique<Folder>(*this, worker, next);
}

bool RunFold::runs_cross_pieces() const {
  const std::vector<Step>& steps = run_.plan().steps;
  for (StepId id = step_.inputs.back(); id != run_.finishing(); id = steps[id].inputs.back()) {
    const Join* const join = steps[id].as<Join>();
    if (join != nullptr && join->position == position_) return false;
  }
  return true;
}

void RunFold::finish(Outlet& outlet) {
  if (carried_) {
    outlet.drain(numbered_pieces(1, [this](std::size_t /*index*/, Worker& worker, Receiver& next) {
      give(*std::exchange(carried_, std::nullopt), worker, next);
    }));
  }
}

}  // namespace headrace
