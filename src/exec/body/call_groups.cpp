// The operator of a body that takes one group at a time. A piece's whole groups go to the body
// together, and it calls the author's code once for each.
#include <algorithm>
#include <mutex>
#include <utility>

#include "exec/body/body_caller.h"
#include "exec/body/body_operators.h"
#include "exec/failure/row_error.h"
#include "exec/groups/group_cutter.h"
#include "exec/ordered_operator.h"
#include "exec/run.h"

namespace headrace {
namespace {

struct GroupCallPiece : PieceState {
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
      first_rows.resize(result.group_ends[group], first_row(groups, group));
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

  static Row first_row(const Groups& groups, std::size_t group) {
    return group == 0 ? 0 : groups.ends[group - 1];
  }

  /// Each row of a failed group is due a dead letter.
  void reject(const Groups& groups, std::span<const BodyFailure> failed, Worker& worker) const {
    RowFailures failures;
    for (const BodyFailure& failure : caller_.continues() ? failed : failed.first(1)) {
      const Row first = first_row(groups, failure.item);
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

std::unique_ptr<Operator> make_group_call(Run& run, const Step& step) {
  return std::make_unique<GroupCallOperator>(run, step);
}

}  // namespace headrace
