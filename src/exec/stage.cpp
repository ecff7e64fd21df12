#include "exec/stage.h"

#include <utility>

#include "exec/profiler.h"
#include "exec/run.h"
#include "exec/thread_pool.h"

namespace headrace {
namespace {

constexpr std::uint64_t kAfterLastRow = ~std::uint64_t{0};

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#endif
}

}  // namespace

/// Where a piece's rows enter the chain. It knows whether an exception came from the chain, or from
/// the making of the piece.
class Stage::Entry final : public Receiver {
 public:
  void push(Batch batch) override {
    if (chain.head == nullptr) throw Cancelled{};
    rows += batch.size();
    inside = true;
    chain.head->push(std::move(batch));
    inside = false;
  }

  Chain chain;
  bool inside = false;
  std::uint64_t rows = 0;
};

Stage::Stage(Run& run, Pieces pieces, const Wiring& wiring)
    : run_(run),
      wiring_(wiring),
      first_piece_(run.next_piece_),
      adopted_(run.threads()),
      pieces_(std::move(pieces)) {}

void Stage::run(Run& run, Pieces pieces, const Wiring& wiring) {
  Stage stage(run, std::move(pieces), wiring);
  Profiler* const profiler = run.options().profiler;
  const StepId maker = profiler != nullptr ? profiler->finishing() : Profiler::kNoStep;
  const Profiler::Charge waiting(profiler, 0, Profiler::kNoStep);
  if (profiler != nullptr) profiler->begin_stage();
  run.pool().run([&](unsigned index) {
    const Profiler::Charge working(profiler, index, maker);
    stage.work(index);
  });
  if (profiler != nullptr) profiler->end_stage();
  run.check_interrupted();
  stage.raise_first_failure();
}

void Stage::adopt(Worker& worker, std::unique_ptr<Consumer> consumer) {
  worker.stage_.adopted_[worker.index()].push_back(std::move(consumer));
}

PieceWork Stage::next_piece(Worker& worker) {
  while (true) {
    Claim next = claim(worker);
    PieceWork* const piece = std::get_if<PieceWork>(&next);
    if (piece != nullptr && !*piece) return {};
    if (worker.index() == 0 && run_.threads() > 1 && !std::exchange(has_helpers_, true))
      run_.pool().wake_helpers();
    if (piece != nullptr) return std::move(*piece);
    std::get<Preparation>(next)();
  }
}

Claim Stage::claim(Worker& worker) {
  Profiler* const profiler = run_.options().profiler;
  if (profiler != nullptr) profiler->set_waiting(worker.index(), true);
  const std::scoped_lock lock(claiming_);
  if (profiler != nullptr) profiler->set_waiting(worker.index(), false);
  if (exhausted_ || run_.next_piece_ > last_needed_piece_) return {};
  worker.piece_ = run_.next_piece_;
  // Stays so if the next lines throw.
  exhausted_ = true;
  run_.check_interrupted();
  if (profiler != nullptr) profiler->add_serial(worker.index(), 1);
  Claim next = pieces_();
  if (profiler != nullptr) profiler->add_serial(worker.index(), -1);
  const PieceWork* const piece = std::get_if<PieceWork>(&next);
  if (piece != nullptr) ++run_.next_piece_;
  exhausted_ = piece != nullptr && !*piece;
  return next;
}

void Stage::work(unsigned index) {
  Worker worker(run_, *this, index);
  Entry entry;
  Profiler* const profiler = run_.options().profiler;
  std::vector<std::unique_ptr<Consumer>>& adopted = adopted_[index];
  const auto guarded = [&](const auto& action) {
    try {
      action();
    } catch (const Cancelled&) {
      return;
    } catch (...) {
      Failure failure = Failure::current();
      failure.position = {worker.piece_, kAfterLastRow};
      fail(std::move(failure), !entry.inside);
    }
  };

  guarded([&] {
    while (PieceWork piece = next_piece(worker)) {
      if (profiler != nullptr) profiler->begin_piece(index);
      if (entry.chain.head == nullptr) {
        // The piece must run even so: later ones may be waiting for it inside a reader.
        entry.inside = true;
        guarded([&] { wiring_(worker, entry.chain); });
        entry.inside = false;
      }
      piece(worker, entry);
      if (entry.chain.head == nullptr) return;
      entry.inside = true;
      for (const auto& consumer : entry.chain.consumers) consumer->end_piece();
      entry.inside = false;
      if (profiler != nullptr) profiler->end_piece(index, std::exchange(entry.rows, 0));
    }
  });
  entry.inside = true;
  guarded([&] {
    if (has_failed()) return;
    for (const auto& consumer : adopted) consumer->end_stage();
    for (const auto& consumer : entry.chain.consumers) consumer->end_stage();
  });
  adopted.clear();
}

void Stage::fail(Failure failure, bool past_limit_is_moot) {
  const std::uint64_t piece = failure.position.piece;
  {
    const std::scoped_lock lock(mutex_);
    std::optional<Failure>& first = past_limit_is_moot ? moot_past_limit_ : failure_;
    if (!first || failure.precedes(*first)) first = std::move(failure);
  }
  cancel_after(piece);
}

void Stage::stop(RowPosition position) {
  {
    const std::scoped_lock lock(mutex_);
    if (!limit_ || position < *limit_) limit_ = position;
  }
  cancel_after(position.piece);
}

void Stage::cancel_after(std::uint64_t piece) {
  const std::scoped_lock lock(mutex_);
  if (piece < last_needed_piece_) last_needed_piece_ = piece;
  turn_changed_.notify_all();
}

bool Stage::has_failed() const {
  const std::scoped_lock lock(mutex_);
  return failure_.has_value();
}

void Stage::raise_first_failure() const {
  const bool counts = moot_past_limit_ && (!limit_ || moot_past_limit_->position <= *limit_);
  if (counts && !(failure_ && failure_->precedes(*moot_past_limit_))) moot_past_limit_->raise();
  if (failure_) failure_->raise();
}

void Stage::check_cancelled(std::uint64_t piece) const {
  if (piece > last_needed_piece_) throw Cancelled{};
  run_.check_interrupted();
}

void Stage::wait(const std::atomic<std::uint64_t>& turn, std::uint64_t piece) {
  // The piece ahead is usually microseconds from leaving, which is less than a sleep costs.
  static const unsigned cores = available_cores();
  constexpr int kSpins = 4000;
  for (int spin = run_.threads() <= cores ? 0 : kSpins; spin < kSpins; ++spin) {
    if (turn == piece) return;
    relax();
  }
  std::unique_lock lock(mutex_);
  ++waiters_;
  turn_changed_.wait(lock, [&] { return turn == piece || piece > last_needed_piece_; });
  --waiters_;
  if (turn != piece) throw Cancelled{};
}

void Stage::wake_waiters() {
  if (waiters_ == 0) return;
  const std::scoped_lock lock(mutex_);
  turn_changed_.notify_all();
}

Pieces numbered_pieces(std::size_t count,
                       std::function<void(std::size_t, Worker&, Receiver&)> work) {
  auto shared = std::make_shared<const decltype(work)>(std::move(work));
  return [shared, count, next = std::size_t{0}]() mutable -> PieceWork {
    if (next == count) return {};
    return
        [shared, index = next++](Worker& worker, Receiver& out) { (*shared)(index, worker, out); };
  };
}

}  // namespace headrace
