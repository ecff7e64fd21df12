// The base of every operator whose work on a piece depends on the pieces before it.
//
//     add, for each batch -> prepare -> in_order -> emit
//
// Only `in_order` is serial: pieces take turns at it, in sequence. The other phases run on all
// workers at once, so an operator does in its turn only what needs the earlier pieces.
//
// A piece normally goes through the phases once, when it ends. One that grows too large to hold
// goes through them several times, and keeps the turn from the first time until it ends.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "exec/operator.h"
#include "exec/worker.h"

namespace headrace {

/// One worker's state in an OrderedOperator. An operator derives from it to pass its own data from
/// one phase to the next.
struct PieceState {
  static constexpr std::size_t kMaxHeldRows = 32'768;

  /// Adds to `batches`. Returns whether the piece now holds too much to wait for its end.
  bool hold(Batch batch);
  /// Drops the batches. That also happens after each `emit`.
  void release() {
    batches.clear();
    held_rows = held_bytes = 0;
  }

  Worker& worker;
  Receiver& next;
  std::vector<Batch> batches;
  std::size_t held_rows = 0;
  std::size_t held_bytes = 0;
  std::size_t max_held_rows = kMaxHeldRows;

  /// If false, `in_order` is skipped and pieces never wait. All workers of a stage must agree.
  bool takes_turns = true;
  /// Whether this is the piece's last time through the phases. It may then have no rows.
  bool ends_piece = false;
  /// The shard whose turn `in_order` has.
  std::size_t shard = 0;
};

/// Lets the pieces of a stage through one at a time, in sequence.
class Turnstile {
  template <class State>
  friend class OrderedOperator;

  /// Whether all earlier pieces have left.
  bool is_open(const Worker& worker) const;
  /// Waits until it is open. Entering again before leaving does nothing.
  void enter(const Worker& worker);
  void leave(const Worker& worker);

  std::atomic<std::uint64_t> next_ = 0;
  /// The piece that has the turn, or had it last. A parked piece gets it from the one before.
  std::uint64_t inside_ = 0;
};

template <class State = PieceState>
class OrderedOperator : public Operator {
 public:
  std::unique_ptr<Consumer> consumer(std::size_t /*input*/, Worker& worker, Receiver& next) final {
    return std::make_unique<PieceConsumer>(*this, worker, next);
  }

 protected:
  /// If the ordered state is split into `shards`, a piece takes a turn at each, so that several
  /// pieces can be in `in_order` at once, one behind the other.
  explicit OrderedOperator(std::size_t shards = 1) : turnstiles_(shards) {}

  /// Called as a worker joins a stage.
  virtual void start(State& /*piece*/) {}
  /// Takes the piece's next batch. By default it holds the batch for the later phases.
  virtual void add(State& piece, Batch batch) {
    if (piece.hold(std::move(batch))) take_turn(piece);
  }
  virtual void prepare(State& /*piece*/) {}
  virtual void in_order(State& piece) = 0;
  virtual void emit(State& /*piece*/) {}

  /// Puts a parked piece's data into the state of a worker that has finished its own piece.
  using Resume = std::move_only_function<void(State&)>;
  /// Called if a piece has ended and been prepared before its turn has come. If this moves the
  /// piece's data into the function that it returns, the worker goes on without waiting, and the
  /// worker of the piece before runs `in_order` and `emit` for it. Those must then push no rows.
  /// Calls of `park` and of its results never overlap. It needs an operator of one shard.
  virtual Resume park(State& /*piece*/) { return {}; }

  /// For `add`: goes through the other phases now, with the rows so far.
  void take_turn(State& piece) { run_phases(piece, false); }
  /// Whether `take_turn` would not wait.
  bool has_turn(const State& piece) const { return turnstiles_.front().is_open(piece.worker); }

 private:
  class PieceConsumer final : public Consumer {
   public:
    PieceConsumer(OrderedOperator& owner, Worker& worker, Receiver& next)
        : owner_(owner), piece_{PieceState{worker, next}} {
      owner.start(piece_);
    }
    void push(Batch batch) override { owner_.add(piece_, std::move(batch)); }
    void end_piece() override { owner_.run_phases(piece_, true); }

   private:
    OrderedOperator& owner_;
    State piece_;
  };

  void run_phases(State& piece, bool ends_piece) {
    piece.ends_piece = ends_piece;
    prepare(piece);
    if (!piece.takes_turns) {
      emit(piece);
    } else if (!ends_piece || !try_park(piece)) {
      while (true) {
        Resume parked = pass_turnstiles(piece);
        emit(piece);
        if (!parked) break;
        const std::scoped_lock lock(parking_);
        parked(piece);
      }
    }
    piece.release();
  }

  /// Returns the next piece if that is parked, in which case the caller has its turn.
  Resume pass_turnstiles(State& piece) {
    Resume following;
    for (piece.shard = 0; piece.shard < turnstiles_.size(); ++piece.shard) {
      Turnstile& turnstile = turnstiles_[piece.shard];
      turnstile.enter(piece.worker);
      in_order(piece);
      if (!piece.ends_piece) continue;
      const std::scoped_lock lock(parking_);
      if (auto parked = parked_.extract(turnstile.inside_ + 1)) {
        ++turnstile.inside_;
        following = std::move(parked.mapped());
      } else {
        turnstile.leave(piece.worker);
      }
    }
    return following;
  }

  bool try_park(State& piece) {
    const std::scoped_lock lock(parking_);
    Resume resume = has_turn(piece) ? Resume() : park(piece);
    if (!resume) return false;
    parked_.emplace(piece.worker.piece(), std::move(resume));
    return true;
  }

  std::vector<Turnstile> turnstiles_;
  std::mutex parking_;
  std::map<std::uint64_t, Resume> parked_;  // By piece.
};

}  // namespace headrace
