// The operator of a body that gives one row for each row.
#include <algorithm>
#include <utility>

#include "exec/body/body_caller.h"
#include "exec/body/body_operators.h"
#include "exec/ordered_operator.h"
#include "exec/run.h"

namespace headrace {
namespace {

struct CallPiece : PieceState {
  /// After a failure that ends the run, this worker calls the body no more.
  bool has_failed = false;
};

/// A call never spans pieces: a worker that waited for another's rows would leave its core idle.
class CallOperator final : public OrderedOperator<CallPiece> {
 public:
  CallOperator(Run& run, const Step& step)
      : call_(*step.as<Call>()),
        caller_(run, step, call_.opaque ? BodyForm::Records : BodyForm::Batches),
        max_rows_(call_.batch_rows == 0 ? run.batch_rows() : call_.batch_rows) {}

 private:
  void start(CallPiece& piece) override {
    piece.takes_turns = call_.calls_in_sequence();
    // A body that takes turns is given most pieces in one turn, so that later steps stay parallel.
    piece.max_held_rows =
        piece.takes_turns ? std::max(piece.max_held_rows, 4 * max_rows_) : max_rows_;
  }

  /// Replaces the batches with their results.
  void in_order(CallPiece& piece) override {
    for (std::vector<Batch>& parts : cut_into_calls(std::exchange(piece.batches, {}))) {
      if (!piece.has_failed) piece.has_failed = !call(parts, piece.batches, piece.worker);
    }
  }

  void emit(CallPiece& piece) override {
    if (!piece.takes_turns) in_order(piece);
    for (Batch& batch : piece.batches) piece.next.push(std::move(batch));
  }

  /// Batches that a filter has left small share a call.
  std::vector<std::vector<Batch>> cut_into_calls(std::span<const Batch> batches) const {
    std::vector<std::vector<Batch>> calls;
    std::size_t room = 0;
    for (const Batch& batch : batches) {
      for (std::size_t first = 0; first < batch.size(); first += max_rows_) {
        const std::size_t rows = std::min(max_rows_, batch.size() - first);
        if (rows > room) {
          calls.emplace_back();
          room = max_rows_;
        }
        calls.back().push_back(rows == batch.size() ? batch : batch.slice(first, rows));
        room -= rows;
      }
    }
    return calls;
  }

  /// Appends the rows that did not fail to `done`. Returns whether the run goes on.
  bool call(std::span<Batch> parts, std::vector<Batch>& done, Worker& worker) {
    const BodyResult result = caller_.call(parts, {}, worker);
    auto failure = result.failures.begin();
    Row first = 0;
    for (Batch& part : parts) {
      const std::exception_ptr cause = failure == result.failures.end() ? nullptr : failure->cause;
      RowFailures failures;
      for (; failure != result.failures.end() && failure->item < first + part.size(); ++failure) {
        failures.add({failure->item - first, failure->message, failure->field});
      }
      for (std::size_t i = 0; i < call_.writes.size(); ++i) {
        part.set(call_.writes[i].id, result.columns[i].slice(first, part.size()));
      }
      first += static_cast<Row>(part.size());
      if (failures.empty()) {
        done.push_back(std::move(part));
        continue;
      }
      done.push_back(caller_.continues() ? part.select(failures.survivors(part.size()))
                                         : part.slice(0, failures.all().front().row));
      caller_.reject(part, std::move(failures), cause, worker);
      if (!caller_.continues()) return false;
    }
    return true;
  }

  const Call& call_;
  BodyCaller caller_;
  std::size_t max_rows_;
};

}  // namespace

std::unique_ptr<Operator> make_call(Run& run, const Step& step) {
  return std::make_unique<CallOperator>(run, step);
}

}  // namespace headrace
