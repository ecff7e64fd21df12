// The operators that call a body, on rows or on groups.

#include "exec/body/body_operators.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "exec/body/body_caller.h"
#include "exec/failure/row_error.h"
#include "exec/groups/group_cutter.h"
#include "exec/ordered_operator.h"
#include "exec/run.h"

namespace headrace {
namespace {

struct CallPiece : PieceState {
  std::shared_ptr<void> thread;
  /// After a failure that ends the run, this worker calls the body no more.
  bool has_failed = false;
};

/// The operator of a body that gives one row for each row.
/// A call never spans pieces: a worker that waited for another's rows would leave its core idle.
class CallOperator final : public OrderedOperator<CallPiece> {
 public:
  CallOperator(Run& run, const Step& step)
      : call_(*step.as<Call>()),
        caller_(run, step, call_.opaque ? BodyForm::Records : BodyForm::Batches),
        max_rows_(call_.batch_rows == 0 ? run.batch_rows() : call_.batch_rows) {}

 private:
  void start(CallPiece& piece) override {
    piece.thread = caller_.prepare_thread();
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

// The operator of a body that takes one group at a time. A piece's whole groups go to the body
// together, and it calls the author's code once for each.

struct GroupCallPiece : PieceState {
  std::shared_ptr<void> thread;
  GroupCutter::Cut cut;
  std::vector<Batch> results;
  /// After a failure that ends the run, this worker calls the body no more.
  bool has_failed = false;
};

class GroupCallOperator final : public OrderedOperator<GroupCallPiece> {
 public:
  GroupCallOperator(Run& run, const Step& step)
      : run_(run),
        step_(step),
        call_(*step.as<GroupCall>()),
        keys_(call_.key_ids()),
        caller_(run, step, BodyForm::Groups),
        max_bytes_(run.memory(step).limit() / kCopies),
        stored_memory_(max_bytes_, run.options().force_spill),
        store_(run.spill(), stored_memory_),
        cutter_(store_, keys_) {}

  void finish(Outlet& outlet) override {
    outlet.drain(numbered_pieces(1, [this](std::size_t /*index*/, Worker& worker, Receiver& out) {
      std::vector<Batch> done;
      call(cutter_.take_open(), done, worker);
      for (const Batch& rows : done) push_in_batches(rows, run_, out);
    }));
  }

 private:
  /// A group is stored, joined into one batch, converted for the body, and answered.
  static constexpr std::size_t kCopies = 4;

  void start(GroupCallPiece& piece) override { piece.thread = caller_.prepare_thread(); }

  void prepare(GroupCallPiece& piece) override {
    if (!piece.has_failed) piece.cut = cutter_.prepare(find_groups(piece.batches, keys_));
  }

  void in_order(GroupCallPiece& piece) override {
    if (piece.has_failed) return;
    cutter_.carry(piece.cut);
    const Batch& rows = piece.cut.groups.rows;
    if (!rows.empty() && cutter_.open_bytes() > max_bytes_)
      raise_too_large(rows, static_cast<Row>(rows.size() - 1));
    if (call_.calls_in_sequence()) call_closed_groups(piece);
  }

  void emit(GroupCallPiece& piece) override {
    if (!call_.calls_in_sequence()) call_closed_groups(piece);
    for (const Batch& rows : std::exchange(piece.results, {}))
      push_in_batches(rows, run_, piece.next);
  }

  void call_closed_groups(GroupCallPiece& piece) {
    GroupCutter::Cut cut = std::exchange(piece.cut, {});
    const Groups whole = cutter_.complete(cut);
    piece.has_failed |=
        !call(cut.closed, piece.results, piece.worker) || !call(whole, piece.results, piece.worker);
  }

  [[noreturn]] void raise_too_large(const Batch& rows, Row row) const {
    Diagnostic::error(
        "E310", formatted("`{}` failed{}: its body takes the group whole, and over {} of "
                          "rows do not fit the memory limit",
                          run_.node(step_).name, group_place(run_.plan(), call_.keys, rows, row),
                          byte_size(max_bytes_)))
        .at(run_.node(step_).span)
        .help("raise the memory limit, name fewer fields in `reads`, or make smaller groups")
        .raise();
  }

  /// Both append the results to `done`, and return whether the run goes on.
  bool call(const StoredGroup& group, std::vector<Batch>& done, Worker& worker) {
    if (group.rows == 0) return true;
    std::unique_lock one_at_a_time(large_group_, std::defer_lock);
    if (group.bytes > max_bytes_ / run_.threads()) one_at_a_time.lock();
    return call(cutter_.load(group), done, worker);
  }

  bool call(const Groups& groups, std::vector<Batch>& done, Worker& worker) {
    if (groups.ends.empty()) return true;
    const BodyResult result = caller_.call({&groups.rows, 1}, groups.ends, worker);
    const bool goes_on = result.failures.empty() || caller_.continues();
    const std::size_t answered = goes_on ? groups.ends.size() : result.failures.front().item;

    std::vector<Row> first_rows;
    for (std::size_t group = 0; group < answered; ++group) {
      first_rows.resize(result.group_ends[group], groups.first_row(group));
    }
    Batch carried = groups.rows;
    carried.keep(step_.wanted);
    Batch& rows = done.emplace_back(carried.select(std::move(first_rows)));
    for (std::size_t i = 0; i < call_.writes.size(); ++i) {
      rows.set(call_.writes[i].id, result.columns[i].slice(0, rows.size()));
    }
    if (!result.failures.empty()) reject(groups, result.failures, worker);
    return goes_on;
  }

  /// Each row of a failed group is due a dead letter.
  void reject(const Groups& groups, std::span<const BodyFailure> failed, Worker& worker) const {
    RowFailures failures;
    for (const BodyFailure& failure : caller_.continues() ? failed : failed.first(1)) {
      const Row first = groups.first_row(failure.item);
      const Row end = caller_.continues() ? groups.ends[failure.item] : first + 1;
      const std::string group = group_place(run_.plan(), call_.keys, groups.rows, first);
      const std::string message = failure.message + (group.empty() ? "" : "," + group);
      for (Row row = first; row < end; ++row) failures.add({row, message, failure.field});
    }
    caller_.reject(groups.rows, std::move(failures), failed.front().cause, worker);
  }

  Run& run_;
  const Step& step_;
  const GroupCall& call_;
  std::vector<ColumnId> keys_;
  BodyCaller caller_;
  std::size_t max_bytes_;
  MemoryAccount stored_memory_;
  BatchStore store_;
  std::mutex large_group_;
  GroupCutter cutter_;
};

}  // namespace

std::unique_ptr<Operator> make_call(Run& run, const Step& step) {
  return std::make_unique<CallOperator>(run, step);
}

std::unique_ptr<Operator> make_group_call(Run& run, const Step& step) {
  return std::make_unique<GroupCallOperator>(run, step);
}

}  // namespace headrace
