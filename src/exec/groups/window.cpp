#include "plan/steps/aggregate.h"

#include <algorithm>

#include "column/print.h"
#include "exec/batch_bytes.h"
#include "exec/groups/frames.h"
#include "exec/groups/group_cutter.h"
#include "exec/groups/window_values.h"
#include "exec/operators.h"
#include "exec/ordered_operator.h"
#include "exec/run.h"

namespace headrace {
namespace {

bool makes_arrays(const Window& window) {
  return std::ranges::contains(window.totals, cxl::AggregateFunction::Collect, &Total::function) ||
         std::ranges::contains(window.framed, cxl::AggregateFunction::Collect, &Total::function);
}

/// The bytes that the step makes for a row that is a group of its own.
std::size_t row_bytes(const Window& window) {
  std::size_t bytes = Totals(window.totals, window.place).group_bytes();
  for (const Window::Running& value : window.running) bytes += value_width(value.result.type.kind);
  for (const Total& total : window.framed) bytes += value_width(total.result.type.kind);
  return bytes;
}

struct WindowPiece : PieceState {
  std::vector<GroupCutter::Cut> cuts;
};

class WindowOperator final : public OrderedOperator<WindowPiece> {
 public:
  WindowOperator(Run& run, const Step& step)
      : run_(run),
        step_(step),
        window_(*step.as<Window>()),
        calls_(window_),
        max_rows_(rows_that_fit(run, row_bytes(window_))),
        store_(run.spill(), run.memory(step)),
        space_{store_, run.memory(step).limit() / 4 / run.threads(), run.memory(step).limit() / 2},
        work_space_(run.memory(step)),
        cutter_(store_, window_.keys) {
    const bool keeps_values = std::ranges::any_of(window_.totals, &Total::keeps_values) ||
                              std::ranges::any_of(window_.framed, &Total::keeps_values);
    work_space_.resize((keeps_values ? space_.work_bytes * run.threads() : 0) +
                       (makes_arrays(window_) ? space_.result_bytes : 0));
  }

  void finish(Outlet& outlet) override {
    outlet.drain(numbered_pieces(1, [this](std::size_t /*index*/, Worker& worker, Receiver& out) {
      give(cutter_.take_open(), worker, out);
    }));
  }

 private:
  /// Cuts the rows into parts of at most `max_rows_`.
  void prepare(WindowPiece& piece) override {
    std::vector<Batch> part;
    const auto end_part = [&] {
      piece.cuts.push_back(cutter_.prepare(find_groups(std::exchange(part, {}), window_.keys)));
    };
    std::size_t rows = 0;
    for (const Batch& batch : piece.batches) {
      in_slices(batch, max_rows_, [&](const Batch& slice) {
        rows += slice.size();
        if (rows > max_rows_) {
          end_part();
          rows = slice.size();
        }
        part.push_back(slice);
      });
    }
    end_part();
  }

  void in_order(WindowPiece& piece) override {
    bool closes_large_group = false;
    for (GroupCutter::Cut& cut : piece.cuts) {
      cutter_.carry(cut);
      closes_large_group |= cut.closed.bytes > batch_bytes(run_);
    }
    // To bound memory, only one worker at a time holds the arrays of a large group.
    if (closes_large_group && makes_arrays(window_)) emit(piece);
  }

  void emit(WindowPiece& piece) override {
    for (GroupCutter::Cut& cut : std::exchange(piece.cuts, {})) {
      Groups whole = cutter_.complete(cut);
      give(cut.closed, piece.worker, piece.next);
      give(std::move(whole), piece.worker, piece.next);
    }
  }

  void give(Groups groups, Worker& worker, Receiver& out) const {
    if (groups.rows.empty()) return;
    GroupTotals totals(calls_, space_, groups.ends.size());
    totals.add(groups);
    totals.finish();
    if (const auto group = totals.too_large())
      raise_too_large(groups.rows, groups.ends[*group] - 1);
    RunningValues running(window_);
    FramedValues framed(window_, groups, frame_bytes());
    complete(std::move(groups), totals, running, framed, worker, out);
  }

  /// What one total may keep of a frame.
  std::size_t frame_bytes() const {
    return std::max(
        space_.result_bytes / run_.threads() / std::max<std::size_t>(window_.framed.size(), 1),
        kMegabyte);
  }

  /// Two passes, one part at a time: the first for the totals.
  void give(const StoredGroup& group, Worker& worker, Receiver& out) {
    if (group.rows == 0) return;
    GroupTotals totals(calls_, space_, 1);
    for (std::size_t i = 0; i < group.parts.size() && !window_.totals.empty(); ++i) {
      worker.check_cancelled();
      const Batch rows = store_.get(group.parts[i]);
      totals.add({rows, {group.parts[i].rows}});
      if (totals.too_large()) raise_too_large(rows, 0);
    }
    totals.finish();
    if (totals.too_large()) raise_too_large(store_.get(group.parts.front()), 0);

    FramedValues framed(window_, store_, group, frame_bytes());
    RunningValues running(window_);
    std::uint64_t given = 0;
    for (const BatchStore::Ticket part : group.parts) {
      worker.check_cancelled();
      Batch rows = store_.get(part);
      group.place(rows, std::exchange(given, given + part.rows));
      complete({std::move(rows), {part.rows}}, totals, running, framed, worker, out);
    }
    for (const BatchStore::Ticket part : group.parts) store_.drop(part);
  }

  void complete(Groups groups, const GroupTotals& totals, RunningValues& running,
                FramedValues& framed, Worker& worker, Receiver& out) const {
    RowFailures failures;
    totals.broadcast_to(groups, failures);
    running.add_to(groups);
    framed.add_to(groups.rows, failures);
    const auto large = std::ranges::find(failures.all(), kGroupTooLarge, &RowFailure::category);
    if (large != failures.all().end()) raise_too_large(groups.rows, large->row);
    const ColumnSet arrays = framed.arrays();
    const bool is_light =
        arrays.empty() &&
        std::ranges::max(totals.weights()) * groups.rows.size() <= batch_bytes(run_);
    if (is_light && failures.empty()) return out.push(std::move(groups.rows));

    std::vector<std::size_t> weights;
    for (std::size_t group = 0; group < groups.ends.size(); ++group)
      weights.resize(groups.ends[group], totals.weights()[group]);
    if (!arrays.empty())
      std::ranges::transform(weights, row_weights(groups.rows, arrays), weights.begin(),
                             std::plus());
    if (!failures.empty()) {
      std::vector<Row> passed = failures.survivors(groups.rows.size());
      worker.reject(step_, groups.rows, std::move(failures));
      for (std::size_t i = 0; i < passed.size(); ++i) weights[i] = weights[passed[i]];
      weights.resize(passed.size());
      groups.rows = groups.rows.select(std::move(passed));
    }
    push_by_weight(groups.rows, weights, worker, out);
  }

  [[noreturn]] void raise_too_large(const Batch& rows, Row row) const {
    std::vector<std::string> key;
    key.reserve(window_.keys.size());
    for (const ColumnId id : window_.keys) {
      key.push_back(formatted("{} = {}", run_.plan().columns[id].name,
                              printable(to_json(rows[id].value(row)))));
    }
    Diagnostic::error(
        "E310", formatted("`{}` must keep the values of {}, and they do not fit the memory limit",
                          run_.node(step_).name,
                          key.empty() ? "its window" : formatted("the group [{}]", join(key))))
        .at(run_.node(step_).span)
        .help("raise `--memory-limit`")
        .raise();
  }

  Run& run_;
  const Step& step_;
  const Window& window_;
  GroupTotals::Calls calls_;
  std::size_t max_rows_;
  BatchStore store_;
  ValueSpace space_;
  Reservation work_space_;
  GroupCutter cutter_;
};

}  // namespace

std::unique_ptr<Operator> make_window(Run& run, const Step& step) {
  return std::make_unique<WindowOperator>(run, step);
}

}  // namespace headrace
