#include "exec/failure/cascade.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>
#include <set>

#include "exec/dataflow.h"
#include "exec/failure/dead_letters.h"
#include "exec/hash/key_table.h"
#include "exec/memory_shares.h"
#include "exec/ordered_operator.h"
#include "exec/run.h"
#include "exec/task.h"
#include "plan/steps/all.h"

namespace headrace {
namespace {

/// Each list is in the sequence of the schedule.
struct CascadeSteps {
  /// All that the window's input comes from.
  std::vector<StepId> before;
  StepId window = 0;
  /// Those that its rows reach, as far as they can fail a group.
  std::vector<StepId> after;
};

/// Whether taking rows out of the step's input changes nothing for the other rows.
bool keeps_rows_apart(const Step& step) {
  const Sort* const sort = step.as<Sort>();
  return (sort != nullptr && !sort->top) || step.operation.visit([]<class Kind>(const Kind&) {
    return AnyOf<Kind, Compute, Number, Synthesize, SortWithinGroups, Hold, Gate, PickMatch,
                 CollectMatches>;
  });
}

std::optional<CascadeSteps> find_cascade_steps(const Plan& plan) {
  std::vector<bool> matters(plan.steps.size());
  for (const StepId id : plan.schedule | std::views::reverse) {
    const Step& step = plan.steps[id];
    if (step.operation.can_fail() && (step.failure.origin || !step.failure.correlation_key.empty()))
      matters[id] = true;
    for (const StepId input : step.inputs) matters[input] = matters[input] || matters[id];
  }

  enum class Zone : std::uint8_t { Ungated, Gated, AfterWindow };
  std::vector<Zone> zones(plan.steps.size());
  CascadeSteps steps;
  std::optional<StepId> window;
  for (const StepId id : plan.schedule) {
    const Step& step = plan.steps[id];
    if (!matters[id]) continue;
    Zone& zone = zones[id] = step.as<Gate>() != nullptr ? Zone::Gated : Zone::Ungated;
    for (const StepId input : step.inputs) zone = std::max(zone, zones[input]);
    if (zone == Zone::Gated && !window && step.as<Window>() != nullptr) {
      zone = Zone::AfterWindow;
      window = id;
      continue;
    }
    const Join* const join = step.as<Join>();
    const bool is_lookup = join != nullptr && zone == Zone::Gated &&
                           !keeps_unpaired_build(join->kind) &&
                           zones[step.inputs[Join::kBuild]] == Zone::Ungated;
    if (zone != Zone::Ungated && !is_lookup && !keeps_rows_apart(step)) return std::nullopt;
    if (zone == Zone::AfterWindow) steps.after.push_back(id);
  }
  if (!window) return std::nullopt;

  steps.window = *window;
  std::set<StepId> feeders = {plan.steps[*window].inputs.front()};
  for (const StepId id : plan.schedule | std::views::reverse) {
    if (!feeders.contains(id)) continue;
    if (plan.steps[id].as<Call>() != nullptr || plan.steps[id].as<GroupCall>() != nullptr)
      return std::nullopt;
    feeders.insert(plan.steps[id].inputs.begin(), plan.steps[id].inputs.end());
    steps.before.insert(steps.before.begin(), id);
  }
  return steps;
}

/// Keeps its input in row sequence, unless that takes more than `budget` bytes with its index.
class InputKeeper final : public OrderedOperator<> {
 public:
  struct TooLarge final : std::exception {};

  InputKeeper(std::vector<Batch>& kept, std::uint64_t budget) : kept_(kept), budget_(budget) {}

 private:
  void in_order(PieceState& piece) override {
    constexpr std::size_t kIndexBytesPerRow = 140;
    for (const Batch& batch : piece.batches) {
      // The batches are joined into one, which holds them twice for a moment.
      bytes_ += (2 * batch.bytes()) + (kIndexBytesPerRow * batch.size());
      if (bytes_ > budget_) throw TooLarge();
      kept_.push_back(batch.compacted());
    }
  }

  std::vector<Batch>& kept_;
  std::uint64_t budget_;
  std::uint64_t bytes_ = 0;
};

/// The rows of a window's input whose groups have not been rejected, by their places in it.
class LiveRows {
 public:
  LiveRows(const Plan& plan, StepId id, const Batch& rows) : partitions_(rows.size()) {
    const Window& window = *plan.steps[id].as<Window>();
    reach_ = window.totals.empty() && window.running.empty() ? 0 : kWholePartition;
    for (const Window::Framed& total : window.framed) {
      for (const cxl::FrameBound& bound : {total.frame.start, total.frame.end}) {
        const bool is_near = !total.frame.by_range && !bound.is_unbounded;
        reach_ =
            std::max<std::uint64_t>(reach_, is_near ? std::abs(bound.rows()) : kWholePartition);
      }
    }
    std::vector<std::uint8_t> starts(rows.size());
    if (!window.keys.empty()) mark_key_changes(rows.columns(window.keys), starts);
    std::inclusive_scan(starts.begin(), starts.end(), partitions_.begin(), std::plus(), Row{0});
    const GroupFinder finder(plan);
    for (Row row = 0; row < rows.size(); ++row) {
      live_.insert(live_.end(), row);
      for (const GroupId group : finder.groups_of(id, rows, row)) by_group_.emplace(group, row);
    }
  }

  /// Takes out the rows of these groups, and returns them in ascending order.
  std::vector<Row> remove(const IdSet& groups) {
    std::vector<Row> removed;
    groups.for_each([&](std::span<const WideId> ids) {
      for (const GroupId group : ids) {
        while (const auto entry = by_group_.extract(group)) removed.push_back(entry.mapped());
      }
    });
    for (const Row row : removed) live_.erase(row);
    std::ranges::sort(removed);
    return removed;
  }

  /// The live rows within the window's reach of any of `rows`. Both lists ascend.
  std::vector<Row> around(Rows rows) const {
    std::vector<Row> near;
    for (const Row row : rows) {
      const auto is_beside = [&](Row other) { return partitions_[other] == partitions_[row]; };
      const auto is_new = [&](Row other) { return near.empty() || other > near.back(); };
      if (reach_ == kWholePartition && !near.empty() && is_beside(near.back())) continue;
      auto first = live_.lower_bound(row);
      auto end = live_.upper_bound(row);
      for (auto left = reach_; left > 0 && first != live_.begin() && is_beside(*std::prev(first));
           --left) {
        --first;
      }
      for (auto left = reach_; left > 0 && end != live_.end() && is_beside(*end); --left) ++end;
      std::copy_if(first, end, std::back_inserter(near), is_new);
    }
    return near;
  }

 private:
  static constexpr std::uint64_t kWholePartition = ~std::uint64_t{0};

  /// How many rows before and after it a row's window values depend on.
  std::uint64_t reach_ = 0;
  std::vector<Row> partitions_;
  std::set<Row> live_;
  std::multimap<GroupId, Row> by_group_;
};

/// Stands on both sides of the window. Before it, it gives a round's rows. After it, it drops those
/// that came only as neighbours of the `changed` ones, as they lack neighbours of their own.
class RoundOperator final : public Operator {
 public:
  RoundOperator(const Run& run, Batch rows, ColumnId changed)
      : batch_rows_(run.batch_rows()), rows_(std::move(rows)), changed_(changed) {}

  std::unique_ptr<Consumer> consumer(std::size_t /*input*/, Worker& /*worker*/,
                                     Receiver& next) override {
    return for_each_batch([this, &next](const Batch& batch) {
      std::vector<Row> kept;
      for (Row row = 0; row < batch.size(); ++row) {
        if (batch[changed_].values<std::int64_t>()[row] != 0) kept.push_back(row);
      }
      next.push(batch.select(std::move(kept)));
    });
  }

  void finish(Outlet& outlet) override {
    const auto give = [this](std::size_t piece, Worker& /*worker*/, Receiver& out) {
      const std::size_t first = piece * batch_rows_;
      out.push(rows_.slice(first, std::min(batch_rows_, rows_.size() - first)));
    };
    outlet.drain(numbered_pieces((rows_.size() + batch_rows_ - 1) / batch_rows_, give));
  }

 private:
  std::size_t batch_rows_;
  Batch rows_;
  ColumnId changed_;
};

/// Adds a step of the window's node that takes and gives `columns`, with an operator of our own.
StepId add_own_step(Plan& plan, StepId window, std::vector<StepId> inputs, const ColumnSet& columns,
                    decltype(Demand::make_operator) make_operator) {
  plan.steps.push_back({.node = plan.steps[window].node,
                        .inputs = std::move(inputs),
                        .operation = std::make_shared<Demand>(Demand{
                            .make_operator = std::move(make_operator), .takes_memory = false}),
                        .wanted = columns,
                        .needs = {columns}});
  return plan.steps.size() - 1;
}

/// Empty if it does not fit in `budget` bytes.
Batch read_window_input(TaskContext& task, const CascadeSteps& steps, const RunOptions& options,
                        std::uint64_t budget) {
  std::vector<Batch> kept;
  Plan plan = task.plan;
  const Step& window = task.plan.steps[steps.window];
  plan.schedule = steps.before;
  plan.schedule.push_back(
      add_own_step(plan, steps.window, window.inputs, window.needs.front(),
                   [&](Run&, const Step&) { return std::make_unique<InputKeeper>(kept, budget); }));
  try {
    Run run(task, plan, options);
    run_steps(run);
  } catch (const InputKeeper::TooLarge&) {
    return {};
  }
  return kept.empty() ? Batch() : concat(kept);
}

/// Runs the window and the steps after it over whatever `round` then holds.
Plan plan_of_rounds(Plan plan, const CascadeSteps& steps, const Batch& round, ColumnId changed) {
  Step& window = plan.steps[steps.window];
  window.needs.front().insert(changed);
  window.wanted.insert(changed);
  const ColumnSet taken = window.needs.front();
  const ColumnSet given = window.wanted;
  const StepId feed =
      add_own_step(plan, steps.window, {}, taken, [&round, changed](Run& run, const Step&) {
        return std::make_unique<RoundOperator>(run, round, changed);
      });
  const StepId filter =
      add_own_step(plan, steps.window, {steps.window}, given, [changed](Run& run, const Step&) {
        return std::make_unique<RoundOperator>(run, Batch(), changed);
      });
  plan.steps[steps.window].inputs = {feed};
  for (const StepId id : steps.after)
    std::ranges::replace(plan.steps[id].inputs, steps.window, filter);
  plan.schedule = {feed, steps.window, filter};
  plan.schedule.append_range(steps.after);
  return plan;
}

}  // namespace

std::unique_ptr<FailedGroups> follow_cascade(TaskContext& task) {
  auto found = std::make_unique<FailedGroups>(task.spill, task.options);
  const std::optional<CascadeSteps> steps = find_cascade_steps(task.plan);
  if (!steps || task.options.force_spill || !task.sources.cut_sources().empty()) return found;
  task.sources.mark_verified();

  const std::uint64_t budget = memory_for_rows(task.plan, task.options) / 2;
  Progress unseen;
  RunOptions options = task.options;
  options.memory_limit -= budget;
  options.progress = &unseen;
  options.profiler = nullptr;
  options.trace = nullptr;
  const Batch rows = read_window_input(task, *steps, options, budget);
  if (rows.empty()) return found;
  LiveRows live(task.plan, steps->window, rows);

  Batch round;
  Plan plan = task.plan;
  const ColumnId is_changed = plan.columns.add("$changed", {Kind::Int}).id;
  plan = plan_of_rounds(std::move(plan), *steps, round, is_changed);
  // Most rounds take less time than waking a thread does.
  options.threads = 1;
  Run run(task, plan, options);

  std::vector<Row> changed(rows.size());
  std::ranges::iota(changed, Row{0});
  while (!changed.empty()) {
    std::vector<Row> needed = live.around(changed);
    Column flags = Column::allocate(Kind::Int, needed.size());
    std::ranges::transform(needed, flags.mutable_values<std::int64_t>().begin(),
                           [&](Row row) { return std::ranges::binary_search(changed, row); });
    round = rows.select(std::move(needed));
    round.set(is_changed, std::move(flags));
    run_steps(run);
    run.divide_memory();
    const std::unique_ptr<FailedGroups> failed = run.dead_letters().end_round();
    found->add(*failed);
    changed = live.around(live.remove(failed->ids));
  }
  return found;
}

}  // namespace headrace
