// How rows are pushed through a plan.
//
// Steps finish one after another, in the plan's schedule. To finish, an operator gives out the rows
// that it still has (a Source: all of them) as a sequence of pieces. Workers claim the pieces in
// sequence, and each takes its piece through every step that streams, while it is in cache. That is
// one stage. Row sequence is the sequence of pieces, and within a piece that of the batches pushed.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <variant>

#include <utility>
#include "column/batch.h"

namespace headrace {

class Worker;

class Receiver {
 public:
  virtual ~Receiver() = default;
  /// The batch's text may pin a read buffer: compact what you keep past the end of the piece.
  virtual void push(Batch batch) = 0;
};

/// Takes the rows that one worker brings to an operator in one stage. Calls never overlap.
class Consumer : public Receiver {
 public:
  /// Called for each piece that the worker claims, also one that brought no rows, after upstream
  /// consumers have ended it. It may still push rows.
  virtual void end_piece() {}
  /// Called once the worker has no more pieces, and only if the stage has not failed so far. The
  /// place to hand thread-local state to the operator. It pushes no rows.
  virtual void end_stage() {}
};

/// Pushes one piece's rows, in batches of at most about `Run::batch_rows`.
using PieceWork = std::move_only_function<void(Worker&, Receiver&)>;
/// Slow work that must be done before there is a next piece, such as opening a file. The worker
/// does it while the others go on, and then asks again. It must not throw.
using Preparation = std::move_only_function<void()>;
/// The next piece, which is empty at the end, or what to do first.
using Claim = std::variant<PieceWork, Preparation>;
/// Calls never overlap, so keep them short. Everything that it gives is run.
using Pieces = std::move_only_function<Claim()>;

/// Pieces 0 to `count` - 1.
Pieces numbered_pieces(std::size_t count,
                       std::function<void(std::size_t, Worker&, Receiver&)> work);

class Outlet {
 public:
  virtual ~Outlet() = default;
  /// Runs one stage on all workers and returns when it is done, or raises its first failure.
  virtual void drain(Pieces pieces) = 0;
};

/// The running form of a step. An input may arrive over several stages, so what must last belongs
/// here and not in a consumer. A run can start again or fail at any point, so an operator changes
/// nothing that outlasts it, and may be destroyed between any two calls.
class Operator {
 public:
  virtual ~Operator() = default;

  /// Called by each worker as it joins a stage, perhaps at the same time. The consumer gets no
  /// empty batch, and exactly the columns in `Step::needs[input]`. What it pushes to `next` must
  /// hold those in `Step::wanted`.
  virtual std::unique_ptr<Consumer> consumer(std::size_t input, Worker& worker, Receiver& next) = 0;

  // These two are called between stages, so they may use all workers.

  /// No more rows will come from `input`. Inputs end in sequence.
  virtual void end_input(std::size_t /*input*/) {}
  /// Called once, after all inputs have ended. May drain any number of times.
  virtual void finish(Outlet& /*outlet*/) {}
};

/// A consumer that calls `function(batch)`.
template <class Function>
std::unique_ptr<Consumer> for_each_batch(Function function) {
  class Caller final : public Consumer {
   public:
    explicit Caller(Function function) : function_(std::move(function)) {}
    void push(Batch batch) override { function_(std::move(batch)); }

   private:
    Function function_;
  };
  return std::make_unique<Caller>(std::move(function));
}

/// An operator whose workers share nothing, and that has nothing left to give at the end.
/// `make_consumer` takes the arguments of `Operator::consumer`.
template <class Function>
std::unique_ptr<Operator> stateless_operator(Function make_consumer) {
  class Stateless final : public Operator {
   public:
    explicit Stateless(Function make) : make_(std::move(make)) {}
    std::unique_ptr<Consumer> consumer(std::size_t input, Worker& worker, Receiver& next) override {
      return make_(input, worker, next);
    }

   private:
    Function make_;
  };
  return std::make_unique<Stateless>(std::move(make_consumer));
}

}  // namespace headrace
