#include "plan/steps/window.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "column/print.h"
#include "exec/aggregate/totals.h"
#include "exec/groups/group_cutter.h"
#include "exec/groups/group_operators.h"
#include "exec/groups/running_values.h"
#include "exec/run.h"
#include "exec/sort/holding_consumer.h"

namespace headrace {
namespace {

Column without_repeats(const Column& arrays) {
  const auto less = [](const Value& a, const Value& b) { return std::is_lt(compare(a, b)); };
  Column result = Column::nulls(arrays.kind(), arrays.size());
  for (std::size_t row = 0; row < arrays.size(); ++row) {
    if (arrays.is_null(row)) continue;
    std::set<Value, decltype(less)> seen;
    Value::Array kept;
    for (const Value& item : arrays.values<Value>()[row].array()) {
      if (seen.insert(item).second) kept.push_back(item);
    }
    result.set(row, Value(std::move(kept)));
  }
  return result;
}

/// The totals of some groups, to be handed to each of their rows.
class GroupTotals {
 public:
  GroupTotals(const Window& window, std::size_t groups)
      : window_(window), totals_(window.totals, window.place), results_(groups) {
    totals_.grow(groups);
  }

  void add(Groups groups) {
    Column places = Column::allocate(Kind::Int, groups.rows.size());
    const std::span<std::int64_t> values = places.mutable_values<std::int64_t>();
    std::iota(values.begin(), values.end(), std::exchange(rows_, rows_ + std::ssize(values)));
    groups.rows.set(window_.place, places);
    totals_.add_runs(groups.rows, 0, groups.ends);
  }

  std::size_t bytes() const { return totals_.bytes(); }

  void finish() {
    failures_ = failures_of(window_.totals, totals_.finish(0, results_));
    for (const ColumnId id : window_.without_repeats) {
      if (results_.has(id)) results_.set(id, without_repeats(results_[id]));
    }
  }

  void hand_to(Groups& groups, RowFailures& failures) const {
    std::vector<Row> group_of;
    for (Row group = 0; group < groups.ends.size(); ++group)
      group_of.resize(groups.ends[group], group);
    const Batch spread = results_.select(std::move(group_of));
    for (const Total& total : window_.totals)
      groups.rows.set_from(total.result.id, spread, total.result.id);
    for (RowFailure failure : failures_.all()) {
      const Row group = failure.row;
      for (failure.row = group == 0 ? 0 : groups.ends[group - 1]; failure.row < groups.ends[group];
           ++failure.row) {
        failures.add(failure);
      }
    }
  }

 private:
  const Window& window_;
  Totals totals_;
  std::int64_t rows_ = 0;
  Batch results_;
  RowFailures failures_;
};

Column shifted(const Groups& groups, const Window::Running& shift) {
  std::vector<Row> rows;
  rows.reserve(groups.rows.size());
  for (const Row end : groups.ends) {
    const auto first = std::ssize(rows);
    for (std::int64_t row = first; row < end; ++row) {
      const bool inside = shift.offset >= first - row && shift.offset < end - row;
      rows.push_back(inside ? static_cast<Row>(row + shift.offset) : kNoRow);
    }
  }
  return take_or_null(groups.rows[shift.arg->id], rows);
}

/// Reads one column of a stored group from start to end, some rows ahead or behind.
class ShiftedReader {
 public:
  ShiftedReader(const BatchStore& store, const StoredGroup& group, const Window::Running& shift)
      : store_(store), parts_(group.parts), field_(*shift.arg) {
    const auto rows = static_cast<std::int64_t>(group.rows);
    const std::int64_t offset = std::clamp(shift.offset, -rows, rows);
    (offset < 0 ? nulls_first_ : to_skip_) = static_cast<std::size_t>(std::abs(offset));
    for (; !parts_.empty() && parts_.front().rows <= to_skip_; parts_ = parts_.subspan(1))
      to_skip_ -= parts_.front().rows;
  }

  Column next(std::size_t rows) {
    std::vector<Column> pieces = {Column::nulls(field_.type.kind, std::min(rows, nulls_first_))};
    nulls_first_ -= pieces.back().size();
    for (rows -= pieces.back().size(); rows > 0; rows -= pieces.back().size()) {
      if (left_.size() == 0) left_ = next_part(rows);
      pieces.push_back(left_.slice(0, std::min(rows, left_.size())));
      left_ = left_.slice(pieces.back().size(), left_.size() - pieces.back().size());
    }
    return concat(pieces);
  }

 private:
  Column next_part(std::size_t nulls_at_end) {
    if (parts_.empty()) return Column::nulls(field_.type.kind, nulls_at_end);
    const Column part = store_.get(parts_.front())[field_.id];
    parts_ = parts_.subspan(1);
    const std::size_t skipped = std::exchange(to_skip_, 0);
    return part.slice(skipped, part.size() - skipped);
  }

  const BatchStore& store_;
  std::span<const BatchStore::Ticket> parts_;
  const Field& field_;
  std::size_t nulls_first_ = 0;
  std::size_t to_skip_ = 0;
  Column left_;
};

class WindowOperator final : public Operator {
 public:
  WindowOperator(Run& run, const Step& step)
      : run_(run),
        step_(step),
        window_(*step.as<Window>()),
        store_(run.spill(), run.memory(step)),
        cutter_(store_, window_.keys) {
    for (const Window::Running& value : window_.running) {
      if (value.function == cxl::WindowFunction::Shift) shifts_.push_back(&value);
    }
  }

  std::unique_ptr<Consumer> consumer(std::size_t /*input*/, Worker& worker,
                                     Receiver& next) override {
    return std::make_unique<Share>(*this, worker, next);
  }

  void finish(Outlet& outlet) override {
    outlet.drain(numbered_pieces(1, [this](std::size_t /*index*/, Worker& worker, Receiver& out) {
      give(cutter_.take_open(), worker, out);
    }));
  }

 private:
  class Share final : public HoldingConsumer {
   public:
    Share(WindowOperator& owner, Worker& worker, Receiver& next)
        : owner_(owner), worker_(worker), next_(next) {}

   private:
    void take_turn(std::vector<Batch> batches, bool ends_piece) override {
      const Groups groups = find_groups(batches, owner_.window_.keys);
      owner_.turnstile_.enter(worker_);
      GroupCutter::Cut cut = owner_.cutter_.add(groups);
      if (ends_piece) owner_.turnstile_.leave(worker_);
      owner_.give(cut.closed, worker_, next_);
      owner_.give(std::move(cut.whole), worker_, next_);
    }

    WindowOperator& owner_;
    Worker& worker_;
    Receiver& next_;
  };

  void give(Groups groups, Worker& worker, Receiver& out) const {
    if (groups.rows.empty()) return;
    GroupTotals totals(window_, groups.ends.size());
    totals.add(groups);
    totals.finish();
    for (const Window::Running* shift : shifts_)
      groups.rows.set(shift->result.id, shifted(groups, *shift));
    RunningValues running(window_);
    complete(std::move(groups), totals, running, worker, out);
  }

  /// Two passes, one part at a time: the first for the totals.
  void give(const StoredGroup& group, Worker& worker, Receiver& out) {
    if (group.rows == 0) return;
    GroupTotals totals(window_, 1);
    for (std::size_t i = 0; i < group.parts.size() && !window_.totals.empty(); ++i) {
      worker.check_cancelled();
      const Batch rows = store_.get(group.parts[i]);
      totals.add({rows, {group.parts[i].rows}});
      if (totals.bytes() > run_.memory(step_).limit() / 2) raise_too_large(rows);
    }
    totals.finish();

    std::vector<ShiftedReader> readers;
    readers.reserve(shifts_.size());
    for (const Window::Running* shift : shifts_) readers.emplace_back(store_, group, *shift);
    RunningValues running(window_);
    std::uint64_t given = 0;
    for (const BatchStore::Ticket part : group.parts) {
      worker.check_cancelled();
      Batch rows = store_.get(part);
      group.place(rows, std::exchange(given, given + part.rows));
      for (std::size_t i = 0; i < shifts_.size(); ++i)
        rows.set(shifts_[i]->result.id, readers[i].next(part.rows));
      complete({std::move(rows), {part.rows}}, totals, running, worker, out);
    }
    for (const BatchStore::Ticket part : group.parts) store_.take(part);
  }

  void complete(Groups groups, const GroupTotals& totals, RunningValues& running, Worker& worker,
                Receiver& out) const {
    RowFailures failures;
    totals.hand_to(groups, failures);
    running.add_to(groups, failures);
    if (failures.empty()) return out.push(std::move(groups.rows));
    Batch passed = groups.rows.select(failures.survivors(groups.rows.size()));
    worker.reject(step_, groups.rows, std::move(failures));
    out.push(std::move(passed));
  }

  [[noreturn]] void raise_too_large(const Batch& rows) const {
    std::vector<std::string> key;
    key.reserve(window_.keys.size());
    for (const ColumnId id : window_.keys) {
      key.push_back(formatted("{} = {}", run_.plan().columns[id].name,
                              printable(to_json(rows[id].value(0)))));
    }
    Diagnostic::error(
        "E310",
        formatted(
            "`{}` must keep the values of the group [{}], and they do not fit the memory limit",
            run_.node(step_).name, join(key)))
        .at(run_.node(step_).span)
        .help("raise `--memory-limit`")
        .raise();
  }

  Run& run_;
  const Step& step_;
  const Window& window_;
  std::vector<const Window::Running*> shifts_;
  BatchStore store_;
  Turnstile turnstile_;
  GroupCutter cutter_;
};

}  // namespace

std::unique_ptr<Operator> make_window(Run& run, const Step& step) {
  return std::make_unique<WindowOperator>(run, step);
}

}  // namespace headrace
