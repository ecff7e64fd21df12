// Goes through a plan's steps in their sequence, and puts an Exchange before each step whose need
// is not met by the way its input is spread over tasks. Some kinds of step do part of their work
// before the Exchange, so that less crosses.
#include <algorithm>
#include <optional>
#include <vector>

#include "base/strings.h"
#include "cluster/plan/distributed_plan.h"
#include "cluster/plan/plan_editor.h"
#include "plan/schedule.h"
#include "plan/steps/all.h"

namespace headrace::cluster {
namespace {

/// What the steps after a Sort ask of it, which decides how its rows may be shared among tasks.
class GroupSorts {
 public:
  explicit GroupSorts(const Plan& plan)
      : plan_(plan), readers_(step_readers(plan, plan.schedule)) {}

  /// How many of the Sort's keys make the widest groups that a later step must see whole.
  std::optional<std::size_t> grouping_keys(StepId sort) const;
  /// Whether the Sort only brings groups together, and a later one undoes their sequence.
  bool only_groups(StepId sort) const;

 private:
  const Plan& plan_;
  std::vector<std::vector<Reading>> readers_;
};

std::optional<std::size_t> GroupSorts::grouping_keys(StepId sort) const {
  const std::vector<ColumnId> by = column_ids(plan_.steps[sort].as<Sort>()->keys);
  std::optional<std::size_t> fewest;
  std::vector<bool> seen(plan_.steps.size());
  for (std::vector<StepId> open = {sort}; !open.empty();) {
    const StepId from = open.back();
    open.pop_back();
    for (const auto [id, input] : readers_[from]) {
      const Step& step = plan_.steps[id];
      if (seen[id] || !step.operation.streams(input)) continue;
      seen[id] = true;
      open.push_back(id);
      // Most Aggregates can finish a group that several tasks began.
      const Aggregate* const aggregate = step.as<Aggregate>();
      if (aggregate != nullptr && !aggregate->keeps_values()) continue;
      const auto [rows, keys, buffering] = step.operation.need(input);
      if (rows != Need::Runs || keys.empty() || keys.size() > fewest.value_or(by.size())) continue;
      if (ColumnSet(keys) == ColumnSet(std::span(by).first(keys.size()))) fewest = keys.size();
    }
  }
  return fewest;
}

bool GroupSorts::only_groups(StepId sort) const {
  const std::optional<std::size_t> keys = grouping_keys(sort);
  bool has_window = false;
  for (StepId id = sort; keys && readers_[id].size() == 1;) {
    id = readers_[id].front().step;
    const Step& step = plan_.steps[id];
    if (step.node != plan_.steps[sort].node) return false;
    if (const Sort* next = step.as<Sort>()) return has_window && next->follows_groups;
    if (const Window* window = step.as<Window>()) {
      if (has_window || window->keys.size() != keys) return false;
      has_window = true;
    } else if (step.as<Compute>() == nullptr && step.as<GroupCall>() == nullptr &&
               step.as<Synthesize>() == nullptr) {
      return false;
    }
  }
  return false;
}

using Route = Exchange::Route;
using Takes = Aggregate::Takes;
using Gives = Aggregate::Gives;

ColumnSet with(ColumnSet columns, const ColumnSet& more) {
  columns.insert(more);
  return columns;
}

std::shared_ptr<Aggregate> part_of(const Aggregate& aggregate, Takes takes, Gives gives) {
  auto part = std::make_shared<Aggregate>(aggregate);
  part->takes = takes;
  part->gives = gives;
  part->run_keys.clear();
  return part;
}

ColumnSet states_of(const Aggregate& aggregate) {
  ColumnSet columns = with(ColumnSet(aggregate.key_ids()), {aggregate.first_position_state});
  for (const Total& total : aggregate.totals) columns.insert(total.state);
  return columns;
}

class Distributor {
 public:
  Distributor(const Plan& whole, const Sizing& sizing)
      : whole_(whole),
        sizing_(sizing),
        group_sorts_(whole),
        editor_(whole),
        outputs_(whole.steps.size()) {}

  Plan run() && {
    for (const StepId id : whole_.schedule) {
      editor_.begin(id_ = id);
      outputs_[id] = step().operation.visit(*this);
    }
    return std::move(editor_).take();
  }

  /// These run whole, wherever their need is met.
  Distribution operator()(
      const AnyOf<Compute, Call, GroupCall, Number, Synthesize, Gate, SortWithinGroups, Window,
                  PickMatch, CollectMatches, RowCap, Exchange> auto& /*step*/) {
    return run_whole();
  }

  Distribution operator()(const Read& read) {
    Distribution rows = editor_.place({});
    rows.is_one_task = !why_one_reader(whole_, step()).empty();
    rows.is_in_caller = read.in_memory;
    return step().failure.ends_at_limit ? rows : on_workers(rows);
  }

  Distribution operator()(const Write& write) {
    if (input().is_one_task) return run_whole();
    const std::string_view why = why_one_writer(whole_, step());
    if (!why.empty()) return editor_.place({gather(input(), needs(), because(why))});
    const std::uint64_t multiple = rows_per_part(write);
    if (multiple == 1) return run_whole();
    return editor_.place(
        {editor_.cross(input(), needs(), {.route = Route::Onward, .row_multiple = multiple})});
  }

  Distribution operator()(const Demand& /*demand*/) {
    return with_all_inputs({.route = Route::Gather, .why_gather = "the caller takes the rows"});
  }

  Distribution operator()(const Merge& /*merge*/) {
    return with_all_inputs({.route = Route::Onward});
  }

  /// An Exchange holds rows too, so the reader adds one if it has none of its own.
  Distribution operator()(const Hold& /*hold*/) {
    Distribution rows = input();
    rows.is_held = true;
    return rows;
  }

  Distribution operator()(const Limit& limit) {
    if (input().is_one_task) return on_workers(run_whole());
    if (limit.skipped > 0)
      return editor_.place(
          {gather(input(), needs(), because("skips the first rows of all tasks"))});
    return editor_.place(
        {editor_.cross(in_each_task(), needs(), {.route = Route::Onward, .max_rows = limit.rows})});
  }

  Distribution operator()(const Sort& sort) {
    if (sort.top) {
      return editor_.place(
          {gather(in_each_task(), needs(), because("picks the top rows of all tasks"))});
    }
    const std::optional<std::size_t> grouping = group_sorts_.grouping_keys(id_);
    std::vector<SortKey> ranges = sort.keys;
    ranges.resize(grouping.value_or(ranges.size()));
    return editor_.place(
        {group_sorts_.only_groups(id_)
             ? by_hash(input(), needs(), column_ids(ranges), ranges)
             : by_range(input(), needs(), sort.keys, std::move(ranges), grouping.has_value())});
  }

  Distribution operator()(const Distinct& distinct) {
    if (distinct.grouped || input().is_one_task) return run_whole();
    Distribution rows = in_each_task();
    if (!sequence_matters()) return editor_.place({by_hash(rows, needs(), distinct.keys, {})});
    const ColumnId sequence = number(rows, needs());
    rows = editor_.place(
        {by_hash(rows, with(needs(), {sequence}), distinct.keys, {{sequence}}, sequence)});
    carry(0, sequence);
    return restored(rows, with(step().wanted, {sequence}), {{sequence}});
  }

  Distribution operator()(const Join& join) {
    ColumnSet keys;
    bool has_keys = false;
    for (const JoinCondition& key : join.conditions) {
      if (!key.is_plain_equality()) continue;
      keys.insert(cxl::columns_read(*key.driver));
      has_keys = true;
    }
    const bool is_small = sizing_.broadcasts(input_bytes(Join::kBuild));
    return has_keys && (!is_small || keeps_unpaired_build(join.kind)) ? hash_join(join, keys)
                                                                      : broadcast_join(join);
  }

  Distribution operator()(const Aggregate& aggregate) {
    if (aggregate.is_global()) return grand_total(aggregate);
    switch (aggregate.method) {
      case Aggregate::Method::Hash: return hash_aggregate(aggregate);
      case Aggregate::Method::Merging: return merging_aggregate(aggregate);
      case Aggregate::Method::Streaming: return streaming_aggregate(aggregate);
    }
    std::unreachable();
  }

 private:
  const Step& step() const { return whole_.steps[id_]; }
  const ColumnSet& needs(std::size_t input = 0) const { return step().needs[input]; }
  Distribution input(std::size_t index = 0) const { return outputs_[step().inputs[index]]; }
  bool sequence_matters() const { return step().properties.sequence > SequenceNeed::Waived; }
  std::uint64_t input_bytes(std::size_t index) const {
    return whole_.steps[step().inputs[index]].properties.size.bytes();
  }
  std::string because(std::string_view reason) const {
    return formatted("`{}` {}", whole_.nodes[step().node].name, reason);
  }

  /// Places a step of one input behind the least Exchange that meets its need.
  Distribution run_whole() {
    const InputNeed need = step().operation.need(0);
    Distribution rows = input();
    if (need.rows == Need::AnyRows || rows.is_one_task) return editor_.place({rows});
    if (need.rows != Need::Runs) {
      rows = gather(rows, needs(), because("must see all rows"));
    } else if (need.keys.empty()) {
      rows = gather(rows, needs(), because("has no keys, so all its rows are one group"));
    } else if (!rows.has_whole_groups(need.keys)) {
      rows = editor_.cross(rows, needs(), {.route = Route::Groups, .keys = need.keys});
      rows.whole_groups = {ColumnSet(need.keys)};
    }
    return editor_.place({rows});
  }

  /// A copy of the step, which drops what it can from each task's own rows.
  Distribution in_each_task() { return editor_.add(input(), step().operation, needs()); }

  Distribution broadcast_join(const Join& join) {
    Distribution driver = input(Join::kDriver);
    if (keeps_unpaired_build(join.kind) && (driver.is_held || !driver.is_one_task)) {
      driver =
          gather(driver, needs(Join::kDriver),
                 because("keeps unpaired build rows, and has no equality to share them out by"));
    } else if (driver.is_held) {
      driver = editor_.cross(driver, needs(Join::kDriver), {.route = Route::Onward});
    }
    const Distribution build = editor_.cross(input(Join::kBuild), needs(Join::kBuild),
                                             {.route = Route::Broadcast}, driver.stage);
    Distribution pairs = editor_.place({build, driver});
    pairs.whole_groups.push_back({join.position});
    return pairs;
  }

  Distribution hash_join(const Join& join, const ColumnSet& keys) {
    const StageId stage = editor_.new_stage();
    const std::size_t partitions =
        sizing_.partitions(input_bytes(Join::kBuild) + input_bytes(Join::kDriver));
    std::vector<Distribution> sides;
    std::vector<std::optional<ColumnId>> sequences;
    for (const std::size_t side : {Join::kBuild, Join::kDriver}) {
      Distribution rows = input(side);
      ColumnSet columns = needs(side);
      std::optional<ColumnId>& sequence = sequences.emplace_back();
      if (side == Join::kDriver || keeps_unpaired_build(join.kind))
        columns.insert(sequence.emplace(number(rows, columns)));
      sides.push_back(editor_.cross(rows, columns,
                                    {.route = Route::Hash,
                                     .keys = {keys.begin(), keys.end()},
                                     .partitions = partitions,
                                     .join = {{id_, side}},
                                     .sequence = sequence},
                                    stage));
    }
    Distribution pairs = editor_.place(sides);
    // A task gets its build rows partition by partition.
    const auto placed_join = std::make_shared<Join>(join);
    placed_join->merge_order.clear();
    editor_.step(id_).operation = placed_join;

    std::vector<SortKey> order = {{*sequences[Join::kDriver]}};
    carry(Join::kDriver, order.front().column);
    editor_.step(sides[Join::kDriver].step).as<Exchange>()->failure_order = order;
    if (const std::optional<ColumnId> sequence = sequences[Join::kBuild]) {
      // Unpaired rows have no driver row, and nulls sort last.
      order.push_back({editor_.new_sequence_column()});
      placed_join->build_columns.push_back({*sequence, order.back().column});
      Step& placed = editor_.step(id_);
      placed.needs[Join::kBuild].insert(*sequence);
      placed.wanted.insert(order.back().column);
    }
    if (!sequence_matters()) return pairs;
    // A copy, as the steps move when more are added.
    const ColumnSet given = editor_.step(id_).wanted;
    return restored(pairs, given, std::move(order));
  }

  Distribution grand_total(const Aggregate& aggregate) {
    if (aggregate.keeps_values()) {
      return editor_.place(
          {gather(input(), needs(), because("is a grand total that needs all its values"))});
    }
    const ColumnSet states = states_of(aggregate);
    const Distribution all =
        gather(folded(aggregate), states, because("is a grand total, which is one row"));
    return editor_.place_as(part_of(aggregate, Takes::States, Gives::Results), all, states);
  }

  /// Only the states of each task's first and last group cross. Those of a total that keeps its
  /// values cannot, as they point into the task's own store.
  Distribution streaming_aggregate(const Aggregate& aggregate) {
    const std::vector<ColumnId> keys = aggregate.key_ids();
    const Distribution rows = input();
    if (aggregate.keeps_values() || rows.is_one_task || rows.has_seams ||
        rows.has_whole_groups(keys)) {
      return run_whole();
    }
    Distribution groups =
        editor_.place_as(part_of(aggregate, Takes::Rows, Gives::InnerResults), rows, needs());
    editor_.cross(groups, states_of(aggregate), {.route = Route::Seams, .keys = keys});
    groups.whole_groups = {ColumnSet(keys)};
    groups.has_seams = true;
    return groups;
  }

  Distribution merging_aggregate(const Aggregate& aggregate) {
    const bool folds = !aggregate.keeps_values();
    const ColumnSet columns = folds ? states_of(aggregate) : needs();
    const std::vector<SortKey>& order = aggregate.group_order;
    Distribution rows = by_range(folds ? folded(aggregate) : input(), columns, order, order, true);
    rows = editor_.add(rows, std::make_shared<Sort>(order), columns);
    const auto merging = part_of(aggregate, folds ? Takes::States : Takes::Rows, Gives::Results);
    merging->method = Aggregate::Method::Streaming;
    return editor_.place_as(merging, rows, columns);
  }

  Distribution hash_aggregate(const Aggregate& aggregate) {
    const bool folds = aggregate.partial_totals && !aggregate.keeps_values();
    const ColumnId position = aggregate.position.id;
    const ColumnSet columns = folds ? states_of(aggregate) : with(needs(), {position});
    const Takes takes = folds ? Takes::States : Takes::PlacedRows;
    Distribution rows =
        folds ? folded(aggregate)
              : editor_.add(input(), std::make_shared<Number>(position), needs(), columns);
    std::vector<SortKey> order = aggregate.group_order;
    if (order.empty()) order.push_back({position});
    rows = by_hash(rows, columns, aggregate.key_ids(), order);
    if (!sequence_matters())
      return editor_.place_as(part_of(aggregate, takes, Gives::Results), rows, columns);

    ColumnSet results = with(step().wanted, step().failure.columns());
    results.insert(with(ColumnSet(aggregate.key_ids()), {position, aggregate.fault}));
    rows = editor_.add(rows, part_of(aggregate, takes, Gives::UncheckedResults), columns, results);
    rows = restored(rows, results, std::move(order));
    // Failed groups are rejected only now, so that they are reported in row sequence.
    if (aggregate.can_fail() || aggregate.keeps_values())
      return editor_.place_as(part_of(aggregate, Takes::Results, Gives::Results), rows, results);
    return editor_.place_as(std::make_shared<Compute>(cxl::Statements{}), rows, results);
  }

  /// The partial totals of each task's rows.
  Distribution folded(const Aggregate& aggregate) {
    const auto folding = part_of(aggregate, Takes::Rows, Gives::States);
    if (folding->method == Aggregate::Method::Merging)
      folding->method = Aggregate::Method::Streaming;
    return editor_.add(input(), folding, needs(), states_of(aggregate));
  }

  // Ways for rows to cross.

  /// Rows leave the caller at once, or if a limit stops their read, right after that.
  Distribution on_workers(const Distribution& rows) {
    return rows.is_in_caller ? editor_.cross(rows, step().wanted, {.route = Route::Onward}) : rows;
  }

  Distribution gather(const Distribution& from, const ColumnSet& columns, std::string why) {
    return editor_.cross(from, columns, {.route = Route::Gather, .why_gather = std::move(why)});
  }

  Distribution with_all_inputs(const Exchange& exchange) {
    const StageId to = editor_.new_stage();
    std::vector<Distribution> inputs;
    inputs.reserve(step().inputs.size());
    for (std::size_t i = 0; i < step().inputs.size(); ++i)
      inputs.push_back(editor_.cross(input(i), needs(i), exchange, to));
    return editor_.place(inputs);
  }

  Distribution by_hash(const Distribution& from, const ColumnSet& columns,
                       const std::vector<ColumnId>& keys, std::vector<SortKey> failure_order,
                       std::optional<ColumnId> sequence = {}) {
    Distribution rows = editor_.cross(from, columns,
                                      {.route = Route::Hash,
                                       .keys = keys,
                                       .partitions = sizing_.partitions(input_bytes(0)),
                                       .sequence = sequence,
                                       .failure_order = std::move(failure_order)});
    rows.whole_groups = {ColumnSet(keys)};
    return rows;
  }

  /// Each receiver gets runs that are sorted by `keys`, within one range of `ranges`, which is the
  /// front of `keys`.
  Distribution by_range(const Distribution& from, const ColumnSet& columns,
                        const std::vector<SortKey>& keys, std::vector<SortKey> ranges,
                        bool keeps_ties) {
    const Distribution runs = editor_.add(from, std::make_shared<Sort>(keys), columns);
    const ColumnSet range_keys(column_ids(ranges));
    Exchange exchange{.route = Route::Range, .order = std::move(ranges), .keeps_ties = keeps_ties};
    if (from.is_scattered) exchange.needless_with = runs.step;
    Distribution rows = editor_.cross(runs, columns, std::move(exchange));
    if (keeps_ties) rows.whole_groups = {range_keys};
    return rows;
  }

  /// Back in row sequence, which is `order`, and which each task's rows are in already.
  Distribution restored(const Distribution& from, const ColumnSet& carried,
                        std::vector<SortKey> order) {
    const Distribution runs = editor_.cross(from, carried, {.route = Route::Range, .order = order});
    Distribution rows = editor_.add(runs, std::make_shared<Sort>(std::move(order)), carried);
    editor_.step(runs.step).as<Exchange>()->needless_with = rows.step;
    return rows;
  }

  /// Adds a column that numbers the rows in row sequence.
  ColumnId number(Distribution& rows, const ColumnSet& columns) {
    const ColumnId sequence = editor_.new_sequence_column();
    rows =
        editor_.add(rows, std::make_shared<Number>(sequence), columns, with(columns, {sequence}));
    return sequence;
  }

  /// Lets the current step pass on one more column.
  void carry(std::size_t input, ColumnId column) {
    editor_.step(id_).needs[input].insert(column);
    editor_.step(id_).wanted.insert(column);
  }

  const Plan& whole_;
  const Sizing& sizing_;
  GroupSorts group_sorts_;
  PlanEditor editor_;
  std::vector<Distribution> outputs_;
  StepId id_ = 0;
};

}  // namespace

DistributedPlan distribute(const Plan& whole, const Sizing& sizing) {
  Plan plan = Distributor(whole, sizing).run();
  return {cut_stages(plan, Workers::Tasks), std::move(plan)};
}

}  // namespace headrace::cluster
