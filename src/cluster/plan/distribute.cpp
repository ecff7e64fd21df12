// Goes through a plan's steps in their sequence, and puts each in a stage: in that of its input if
// it can work on a task's share of the rows, and otherwise in a new one, behind an Exchange.

#include <algorithm>

#include "base/strings.h"
#include "cluster/plan/distributed_plan.h"
#include "cluster/plan/step_needs.h"
#include "exec/join/join_shape.h"
#include "plan/steps/aggregate.h"
#include "plan/steps/compute.h"
#include "plan/steps/demand.h"
#include "plan/steps/distinct.h"
#include "plan/steps/hold.h"
#include "plan/steps/join.h"
#include "plan/steps/limit.h"
#include "plan/steps/merge.h"
#include "plan/steps/number.h"
#include "plan/steps/read.h"
#include "plan/steps/sort.h"
#include "plan/steps/write.h"

namespace headrace::cluster {
namespace {

using Route = Exchange::Route;
using Takes = Aggregate::Takes;
using Gives = Aggregate::Gives;

/// A step's output.
struct Flow {
  StepId step = 0;
  StageId stage = 0;
  /// Where one task's rows end and the next one's start, each of these keys changes.
  std::vector<ColumnSet> whole_groups = {};
  /// Some of the rows come from the tasks of a stage of seams.
  bool has_seams = false;
  /// Its reader depends on other work of this very stage.
  bool held = false;
};

ColumnSet with(ColumnSet columns, const ColumnSet& more) {
  columns.insert(more);
  return columns;
}

class Distributor {
 public:
  Distributor(const Plan& whole, const Sizing& sizing)
      : whole_(whole), sizing_(sizing), needs_(whole), out_{whole, {}}, flows_(whole.steps.size()) {
    out_.plan.schedule.clear();
  }

  DistributedPlan run() && {
    for (const StepId id : whole_.schedule) {
      id_ = id;
      flows_[id] = visit(whole_.steps[id]);
    }
    for (ClusterStage& stage : out_.stages) {
      if (stage.seams_of) follow_seams(stage);
    }
    return std::move(out_);
  }

 private:
  const Step& step() const { return whole_.steps[id_]; }
  const ColumnSet& needs(std::size_t input = 0) const { return step().needs[input]; }
  Flow input(std::size_t index = 0) const { return flows_[step().inputs[index]]; }
  bool is_narrow(const Flow& flow) const { return !out_.stages[flow.stage].why_narrow.empty(); }
  std::string because(std::string_view reason) const {
    return formatted("`{}` {}", whole_.nodes[step().node].name, reason);
  }

  Flow visit(const Step& step) {
    if (const auto* read = step.as<Read>()) return visit(*read);
    if (step.as<Demand>() != nullptr) {
      return place(all_inputs(Route::Gather,
                              {.why_narrow = "the caller takes the rows", .runs_here = true}));
    }
    if (step.as<Merge>() != nullptr) return place(all_inputs(Route::Onward, {}));
    if (const auto* join = step.as<Join>()) return visit(*join);
    if (const auto* sort = step.as<Sort>()) return visit(*sort);
    if (step.as<Hold>() != nullptr) {
      Flow flow = input();
      flow.held = true;
      return flow;
    }
    if (step.as<Limit>() != nullptr && is_narrow(input())) return on_workers(place({input()}));
    if (needs_.is_rowwise(id_) || (is_narrow(input()) && step.operation.streams(0)))
      return place({input()});
    if (step.as<Write>() != nullptr) {
      if (std::string why = needs_.why_one_writer(id_); !why.empty())
        return place({gather(std::move(why))});
    }
    if (const auto keys = needs_.groups(id_)) return place({in_whole_groups(*keys)});
    if (step.as<Write>() != nullptr) return place({input()});
    if (const auto* aggregate = step.as<Aggregate>()) return visit(*aggregate);
    if (const auto* distinct = step.as<Distinct>()) return visit(*distinct);
    if (const auto* limit = step.as<Limit>()) {
      const Flow first = add(input(), step.operation, needs());
      return place(
          {cross(first, needs(), {.route = Route::Onward, .most_rows = limit->rows}, new_stage())});
    }
    return place(all_inputs(Route::Gather, {.why_narrow = because("must see all rows")}));
  }

  Flow visit(const Read& read) {
    ClusterStage stage{.read = id_, .runs_here = read.in_memory};
    if (read.in_memory) {
      stage.why_narrow = because("is a table in the caller's memory");
    } else if (read.sample_rows || step().failure.ends_at_limit) {
      stage.why_narrow = because("stops reading once it has given enough rows");
    }
    out_.plan.schedule.push_back(id_);
    const Flow rows{id_, new_stage(std::move(stage))};
    return step().failure.ends_at_limit ? rows : on_workers(rows);
  }

  /// Rows leave the caller at once, or if a limit stops their read, right after that.
  Flow on_workers(const Flow& rows) {
    if (!out_.stages[rows.stage].runs_here) return rows;
    return cross(rows, step().wanted, {.route = Route::Onward}, new_stage());
  }

  Flow visit(const Sort& sort) {
    if (sort.top) {
      const Flow best = add(input(), step().operation, needs());
      return place({cross(best, needs(), {.route = Route::Gather},
                          new_stage({.why_narrow = because("picks the top rows of all tasks")}))});
    }
    const std::optional<std::size_t> grouping = needs_.grouping_keys(id_);
    std::vector<SortKey> order = sort.keys;
    order.resize(grouping.value_or(order.size()));
    if (!needs_.only_groups(id_)) {
      return place({sorted(input(), needs(), sort.keys, std::move(order), grouping.has_value())});
    }
    std::vector<ColumnId> keys(order.size());
    std::ranges::transform(order, keys.begin(), &SortKey::column);
    return place({by_hash(input(), needs(), keys, order)});
  }

  Flow visit(const Distinct& distinct) {
    Flow rows = add(input(), step().operation, needs());
    if (needs_.any_order_will_do(id_)) return place({by_hash(rows, needs(), distinct.keys, {})});
    const ColumnId sequence = number(rows, needs());
    rows = place({by_hash(rows, with(needs(), {sequence}), distinct.keys, {{sequence}}, sequence)});
    carry(0, sequence);
    return restored(rows, with(step().wanted, {sequence}), {{sequence}});
  }

  Flow visit(const Join& join) {
    const JoinShape shape(step(), whole_.columns);
    const bool is_small = sizing_.broadcasts(needs_.estimated_bytes(step().inputs[Join::kBuild]));
    if (!shape.partition_keys.empty() && (!is_small || keeps_unpaired_build(join.kind)))
      return hash_join(join, shape);

    Flow driver = input(Join::kDriver);
    if (keeps_unpaired_build(join.kind) && (driver.held || !is_narrow(driver))) {
      driver =
          gather(because("keeps unpaired build rows, and has no equality to share them out by"),
                 Join::kDriver);
    } else if (driver.held) {
      driver = cross(driver, needs(Join::kDriver), {.route = Route::Onward}, new_stage());
    }
    const Flow build =
        cross(input(Join::kBuild), needs(Join::kBuild), {.route = Route::Broadcast}, driver.stage);
    Flow pairs = place({build, driver});
    pairs.whole_groups.push_back({join.position});
    return pairs;
  }

  Flow hash_join(const Join& join, const JoinShape& shape) {
    const StageId stage = new_stage({.scattered = true});
    const std::size_t partitions = sizing_.partitions(needs_.estimated_bytes(id_));
    ColumnSet keys;
    for (const JoinCondition* key : shape.partition_keys)
      keys.insert(cxl::columns_read(*key->driver));

    std::vector<Flow> sides;
    std::vector<std::optional<ColumnId>> sequences;
    for (const std::size_t side : {Join::kBuild, Join::kDriver}) {
      Flow rows = input(side);
      ColumnSet columns = needs(side);
      std::optional<ColumnId>& sequence = sequences.emplace_back();
      if (side == Join::kDriver || keeps_unpaired_build(join.kind))
        columns.insert(sequence.emplace(number(rows, columns)));
      sides.push_back(cross(rows, columns,
                            {.route = Route::Hash,
                             .keys = {keys.begin(), keys.end()},
                             .partitions = partitions,
                             .join = {{id_, side}},
                             .sequence = sequence},
                            stage));
    }
    Flow pairs = place(sides);

    std::vector<SortKey> order = {{*sequences[Join::kDriver]}};
    carry(Join::kDriver, order.front().column);
    out_.plan.steps[sides[Join::kDriver].step].as<Exchange>()->failure_order = order;
    if (const std::optional<ColumnId> sequence = sequences[Join::kBuild]) {
      // Unpaired rows have no driver row, and nulls sort last.
      order.push_back({sequence_column()});
      auto carrying = std::make_shared<Join>(join);
      carrying->build_columns.push_back({*sequence, order.back().column});
      out_.plan.steps[id_].operation = std::move(carrying);
      out_.plan.steps[id_].needs[Join::kBuild].insert(*sequence);
      out_.plan.steps[id_].wanted.insert(order.back().column);
    }
    if (needs_.any_order_will_do(id_)) return pairs;
    // A copy, as the steps move when more are added.
    const ColumnSet given = out_.plan.steps[id_].wanted;
    return restored(pairs, given, std::move(order));
  }

  Flow visit(const Aggregate& aggregate) {
    if (aggregate.is_global()) return grand_total(aggregate);
    if (aggregate.method == Aggregate::Method::Hash) return hash_aggregate(aggregate);
    if (aggregate.method == Aggregate::Method::Merging) return merging_aggregate(aggregate);

    const std::vector<ColumnId> keys = aggregate.key_ids();
    if (input().has_seams || has_whole_groups(input(), keys)) return place({in_whole_groups(keys)});
    Flow groups = place_as(part_of(aggregate, Takes::Rows, Gives::InnerResults), input(), needs());
    cross(groups, states_of(aggregate), {.route = Route::Seams, .keys = keys},
          new_stage({.seams_of = id_}));
    groups.whole_groups = {ColumnSet(keys)};
    groups.has_seams = true;
    return groups;
  }

  Flow grand_total(const Aggregate& aggregate) {
    if (aggregate.keeps_values())
      return place({gather(because("is a grand total that needs all its values"))});
    const ColumnSet states = states_of(aggregate);
    const Flow all =
        cross(folded(aggregate), states, {.route = Route::Gather},
              new_stage({.why_narrow = because("is a grand total, which is one row")}));
    return place_as(part_of(aggregate, Takes::States, Gives::Results), all, states);
  }

  Flow merging_aggregate(const Aggregate& aggregate) {
    const bool folds = !aggregate.keeps_values();
    const ColumnSet columns = folds ? states_of(aggregate) : needs();
    const std::vector<SortKey>& order = aggregate.group_order;
    Flow rows = sorted(folds ? folded(aggregate) : input(), columns, order, order, true);
    rows = add(rows, std::make_shared<Sort>(order), columns);
    const auto merging = part_of(aggregate, folds ? Takes::States : Takes::Rows, Gives::Results);
    merging->method = Aggregate::Method::Streaming;
    return place_as(merging, rows, columns);
  }

  Flow hash_aggregate(const Aggregate& aggregate) {
    const bool folds = aggregate.partial_totals && !aggregate.keeps_values();
    const ColumnId position = aggregate.position.id;
    const ColumnSet columns = folds ? states_of(aggregate) : with(needs(), {position});
    const Takes takes = folds ? Takes::States : Takes::PlacedRows;
    Flow rows = folds ? folded(aggregate)
                      : add(input(), std::make_shared<Number>(position), needs(), columns);
    std::vector<SortKey> order = aggregate.group_order;
    if (order.empty()) order.push_back({position});
    rows = by_hash(rows, columns, aggregate.key_ids(), order);
    if (needs_.any_order_will_do(id_))
      return place_as(part_of(aggregate, takes, Gives::Results), rows, columns);

    ColumnSet results = with(step().wanted, step().failure.columns());
    results.insert(with(ColumnSet(aggregate.key_ids()), {position, aggregate.fault}));
    rows = add(rows, part_of(aggregate, takes, Gives::UncheckedResults), columns, results);
    rows = restored(rows, results, std::move(order));
    if (aggregate.can_fail() || aggregate.keeps_values()) {
      return place_as(part_of(aggregate, Takes::Results, Gives::Results), rows, results);
    }
    return place_as(std::make_shared<Compute>(cxl::Statements{}), rows, results);
  }

  static std::shared_ptr<Aggregate> part_of(const Aggregate& aggregate, Takes takes, Gives gives) {
    auto part = std::make_shared<Aggregate>(aggregate);
    part->takes = takes;
    part->gives = gives;
    return part;
  }

  static ColumnSet states_of(const Aggregate& aggregate) {
    ColumnSet columns = with(ColumnSet(aggregate.key_ids()), {aggregate.first_position_state});
    for (const Total& total : aggregate.totals) columns.insert(total.state);
    return columns;
  }

  Flow folded(const Aggregate& aggregate) {
    const auto folding = part_of(aggregate, Takes::Rows, Gives::States);
    if (folding->method == Aggregate::Method::Merging)
      folding->method = Aggregate::Method::Streaming;
    return add(input(), folding, needs(), states_of(aggregate));
  }

  // Ways for rows to cross.

  Flow gather(std::string why, std::size_t index = 0) {
    return cross(input(index), needs(index), {.route = Route::Gather},
                 new_stage({.why_narrow = std::move(why)}));
  }

  std::vector<Flow> all_inputs(Route route, ClusterStage stage) {
    const StageId to = new_stage(std::move(stage));
    std::vector<Flow> inputs;
    inputs.reserve(step().inputs.size());
    for (std::size_t i = 0; i < step().inputs.size(); ++i)
      inputs.push_back(cross(input(i), needs(i), {.route = route}, to));
    return inputs;
  }

  static bool has_whole_groups(const Flow& flow, std::span<const ColumnId> keys) {
    return std::ranges::any_of(flow.whole_groups,
                               [&](const ColumnSet& each) { return ColumnSet(keys).covers(each); });
  }

  Flow in_whole_groups(const std::vector<ColumnId>& keys) {
    if (keys.empty()) return gather(because("has no keys, so all its rows are one group"));
    if (has_whole_groups(input(), keys)) return input();
    Flow rows = cross(input(), needs(), {.route = Route::Groups, .keys = keys}, new_stage());
    rows.whole_groups = {ColumnSet(keys)};
    return rows;
  }

  Flow by_hash(const Flow& from, const ColumnSet& columns, const std::vector<ColumnId>& keys,
               std::vector<SortKey> failure_order, std::optional<ColumnId> sequence = {}) {
    const std::size_t partitions = sizing_.partitions(needs_.estimated_bytes(step().inputs[0]));
    Flow rows = cross(from, columns,
                      {.route = Route::Hash,
                       .keys = keys,
                       .partitions = partitions,
                       .sequence = sequence,
                       .failure_order = std::move(failure_order)},
                      new_stage({.scattered = true}));
    rows.whole_groups = {ColumnSet(keys)};
    return rows;
  }

  /// Sorted runs, each task's within one range of `ranges`, which is the front of `keys`.
  Flow sorted(const Flow& from, const ColumnSet& columns, const std::vector<SortKey>& keys,
              std::vector<SortKey> ranges, bool keeps_ties) {
    const Flow runs = add(from, std::make_shared<Sort>(keys), columns);
    ColumnSet range_keys;
    for (const SortKey& key : ranges) range_keys.insert(key.column);
    Exchange transfer{.route = Route::Range, .order = std::move(ranges), .keeps_ties = keeps_ties};
    if (out_.stages[from.stage].scattered) transfer.needless_with = runs.step;
    Flow rows = cross(runs, columns, std::move(transfer), new_stage());
    if (keeps_ties) rows.whole_groups = {std::move(range_keys)};
    return rows;
  }

  /// Back in row sequence, which is `order`, and which each task's rows are in already.
  Flow restored(const Flow& from, const ColumnSet& carried, std::vector<SortKey> order) {
    const StepId sort = out_.plan.steps.size() + 1;
    const Flow runs = cross(
        from, carried, {.route = Route::Range, .order = order, .needless_with = sort}, new_stage());
    return add(runs, std::make_shared<Sort>(std::move(order)), carried);
  }

  // Editing the plan.

  StageId new_stage(ClusterStage stage = {}) {
    out_.stages.push_back(std::move(stage));
    return out_.stages.size() - 1;
  }

  ColumnId sequence_column() { return out_.plan.columns.add("$position", {Kind::Int, true}).id; }

  ColumnId number(Flow& rows, const ColumnSet& columns) {
    const ColumnId sequence = sequence_column();
    rows = add(rows, std::make_shared<Number>(sequence), columns, with(columns, {sequence}));
    return sequence;
  }

  void carry(std::size_t input, ColumnId column) {
    out_.plan.steps[id_].needs[input].insert(column);
    out_.plan.steps[id_].wanted.insert(column);
  }

  /// A new step of the node in hand.
  Flow add(Flow from, Operation operation, const ColumnSet& takes,
           const std::optional<ColumnSet>& gives = {}) {
    Step added{.node = step().node,
               .inputs = {from.step},
               .operation = std::move(operation),
               .wanted = gives.value_or(takes),
               .needs = {takes}};
    from.step = out_.plan.steps.size();
    out_.plan.steps.push_back(std::move(added));
    out_.plan.schedule.push_back(from.step);
    out_.stages[from.stage].steps.push_back(from.step);
    return from;
  }

  Flow cross(const Flow& from, const ColumnSet& columns, Exchange transfer, StageId to) {
    transfer.from = from.stage;
    transfer.to = to;
    const bool is_broadcast = transfer.route == Route::Broadcast;
    const StepId id = add(from, std::make_shared<Exchange>(std::move(transfer)), columns).step;
    (is_broadcast ? out_.stages[to].broadcasts : out_.stages[to].inputs).push_back(id);
    return {id, to};
  }

  /// The step in hand itself, in the stage of its last input.
  Flow place(const std::vector<Flow>& inputs) {
    std::ranges::transform(inputs, out_.plan.steps[id_].inputs.begin(), &Flow::step);
    Flow flow = inputs.back();
    flow.step = id_;
    flow.held = false;
    out_.plan.schedule.push_back(id_);
    out_.stages[flow.stage].steps.push_back(id_);
    return flow;
  }

  Flow place_as(Operation operation, const Flow& from, const ColumnSet& takes) {
    out_.plan.steps[id_].operation = std::move(operation);
    out_.plan.steps[id_].needs = {takes};
    return place({from});
  }

  void follow_seams(ClusterStage& seams) const {
    const StepId transfer = seams.inputs.front();
    const ClusterStage& main = out_.stages[out_.transfer(transfer).from];
    seams.steps = {*seams.seams_of};
    for (const StepId id : main.steps) {
      const std::vector<StepId>& inputs = out_.plan.steps[id].inputs;
      if (id == transfer || !std::ranges::contains(seams.steps, inputs.back())) continue;
      seams.steps.push_back(id);
      if (inputs.size() > 1) seams.broadcasts.push_back(inputs.front());
    }
  }

  const Plan& whole_;
  const Sizing& sizing_;
  StepNeeds needs_;
  DistributedPlan out_;
  std::vector<Flow> flows_;
  StepId id_ = 0;
};

}  // namespace

DistributedPlan distribute(const Plan& whole, const Sizing& sizing) {
  return Distributor(whole, sizing).run();
}

}  // namespace headrace::cluster
