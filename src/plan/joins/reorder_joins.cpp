// Gives each tree of inner joins its cheapest shape, counting what it costs to bring its rows back
// into the written sequence.
#include <algorithm>
#include <bit>
#include <ranges>

#include "base/strings.h"
#include "plan/explain/wording.h"
#include "plan/joins/join_order.h"
#include "plan/joins/join_steps.h"
#include "plan/joins/rules.h"
#include "plan/rewrite/rules.h"
#include "plan/steps/all.h"

namespace headrace {
namespace {

enum class Repair : std::uint8_t {
  None,
  SortMatches,  ///< Those of each row of the first input.
  SortRows,
  SortGroups,  ///< Those of the Aggregate that takes the rows, by the first row of each.
};

struct Choice {
  const JoinTree* tree = nullptr;
  Repair repair = Repair::None;
  double cost = 0;
};

class Reorderer {
 public:
  explicit Reorderer(Plan& plan)
      : plan_(plan),
        estimator_(plan),
        steps_(analyse_steps(plan)),
        readers_(step_readers(plan, steps_)),
        is_free_(plan.steps.size()),
        taken_(plan.steps.size()) {}

  void reorder_all() {
    for (const StepId id : steps_)
      is_free_[id] = plan_.steps[id].as<Join>() != nullptr && may_move(id);
    std::vector<JoinGraph> graphs;
    for (const StepId id : std::views::reverse(steps_)) {
      if (!is_free_[id] || taken_[id]) continue;
      std::optional<JoinGraph> graph = find_join_graph(plan_, readers_, is_free_, id, taken_);
      if (!graph) {
        decline(id, "the columns that are computed between its joins are too many to move");
      } else if (has_known_sizes(id, *graph)) {
        graphs.insert(graphs.begin(), *std::move(graph));
      }
    }
    // A search estimates its graph's rows better than the written tree does, and later graphs gain
    // by that. No step changes meanwhile, as estimates follow columns through the steps.
    Estimator better(plan_);
    std::vector<JoinOrders> orders;
    for (const JoinGraph& graph : graphs) {
      orders.push_back(find_join_orders(plan_, graph, better));
      better.set_rows(graph.steps.back().front(), orders.back().rows);
    }
    for (const auto& [graph, own] : std::views::zip(graphs, orders)) reorder(graph, own);
  }

 private:
  static std::string_view rule_for(std::size_t inputs) {
    return inputs == 2 ? "build_smaller_side" : "reorder_joins";
  }

  void decline(StepId id, std::string_view why, std::size_t inputs = 3, std::string advice = {}) {
    plan_.rewrites.push_back({rule_for(inputs), plan_.steps[id].node, false,
                              formatted("stays as written: {}", why), std::move(advice)});
  }

  bool may_move(StepId id) {
    const Step& step = plan_.steps[id];
    const std::optional<double> build = estimator_.rows(step.inputs[Join::kBuild]);
    const std::optional<double> driver = estimator_.rows(step.inputs[Join::kDriver]);
    std::string_view obstacle = why_join_is_fixed(step);
    // A merge holds next to nothing, which only a small table can match.
    constexpr double kSmallTable = 100'000;
    if (obstacle.empty() && !common_order(plan_, step).empty() &&
        (std::min(build, driver) > kSmallTable || build.value_or(0) < 4 * driver.value_or(0))) {
      obstacle = "its inputs are merged";
    }
    if (!obstacle.empty() && driver && build > *driver + kRowsWorthPlanning)
      decline(id, formatted("the larger side is built, as {}", obstacle), 2);
    return obstacle.empty();
  }

  bool has_known_sizes(StepId id, const JoinGraph& graph) {
    for (const JoinGraph::Input& input : graph.inputs) {
      if (estimator_.rows(input.step)) continue;
      decline(id, formatted("the size of {} is not known", quoted_node(plan_, input.step)),
              graph.inputs.size(), "write the largest input first");
      return false;
    }
    return true;
  }

  /// The one step that takes all the step's rows, after statements that keep them apart.
  std::optional<StepId> next_blocking_step(StepId id) const {
    const auto mixes_rows = [](const cxl::Statement& each) {
      return must_see_every_row(each) || each.action == cxl::Statement::Action::Expand;
    };
    while (readers_[id].size() == 1) {
      id = readers_[id].front().step;
      const Compute* const compute = plan_.steps[id].as<Compute>();
      if (compute == nullptr || std::ranges::any_of(compute->statements, mixes_rows)) return id;
    }
    return std::nullopt;
  }

  /// The Aggregate that takes them, if only the sequence of its groups depends on theirs.
  std::optional<StepId> grouping_of(StepId id) const {
    const std::optional<StepId> next = next_blocking_step(id);
    const Aggregate* const aggregate = next ? plan_.steps[*next].as<Aggregate>() : nullptr;
    const bool is_plain = aggregate != nullptr && aggregate->method == Aggregate::Method::Hash &&
                          std::ranges::none_of(aggregate->totals, &Total::needs_positions);
    return is_plain && !plan_.settings.errors.continues ? next : std::nullopt;
  }

  /// A Sort that takes the step's rows can break its ties by the keys, in place of a sort of their
  /// own.
  bool joins_later_sort(StepId id, std::span<const SortKey> keys) {
    const std::optional<StepId> next = next_blocking_step(id);
    Sort* const sort =
        next && !plan_.settings.errors.continues ? plan_.steps[*next].as<Sort>() : nullptr;
    if (sort != nullptr) sort->keys.append_range(keys);
    return sort != nullptr;
  }

  Choice cheapest(StepId last, const JoinGraph& graph, const JoinOrders& orders) const {
    const auto with = [&](Disorder disorder, Repair repair, double per_row) {
      const CostedTree& tree = orders.best[std::to_underlying(disorder)];
      return Choice{&tree.joins, repair, tree.cost + (per_row * orders.rows)};
    };
    if (plan_.steps[last].properties.sequence < SequenceNeed::Outputs)
      return with(Disorder::Any, Repair::None, 0);
    const double numbers = 2.0 * static_cast<double>(graph.inputs.size());
    std::vector choices = {
        with(Disorder::None, Repair::None, 0),
        with(Disorder::WithinFirst, Repair::SortMatches, numbers + 4 + (orders.width / 4)),
        with(Disorder::Any, Repair::SortRows, (5 * numbers) + 30 + orders.width)};
    if (grouping_of(last)) choices.push_back(with(Disorder::Any, Repair::SortGroups, numbers));
    return std::ranges::min(choices, {}, &Choice::cost);
  }

  void reorder(const JoinGraph& graph, const JoinOrders& orders) {
    // The written tree gets the benefit of the doubt.
    constexpr double kWorthwhile = 0.8;
    const StepId last = graph.steps.back().front();
    const std::size_t count = graph.inputs.size();
    const Choice choice = cheapest(last, graph, orders);
    const double bar = (kWorthwhile * orders.written.cost) - (10 * kRowsWorthPlanning);
    if (choice.cost >= bar) {
      const std::string sizes = describe_tree(graph, orders, graph.written);
      return decline(
          last,
          orders.best.back().cost < bar
              ? sizes + "; restoring the row sequence would cost more than another order saves"
              : sizes + "; no other order is much cheaper",
          count);
    }

    constexpr std::string_view kRepairs[] = {
        "", "; the matches of each row are then sorted into the written sequence",
        "; the rows are then sorted into the written sequence",
        "; the groups of the next Aggregate are then sorted into the written sequence"};
    plan_.rewrites.push_back({rule_for(count), plan_.steps[last].node, true,
                              formatted("runs as {}{}", describe_tree(graph, orders, *choice.tree),
                                        kRepairs[std::to_underlying(choice.repair)])});
    const JoinSteps made = make_join_steps(plan_, graph, *choice.tree, orders.input_rows,
                                           choice.repair != Repair::None);
    const StepId rows = repair(made, choice.repair, last);
    Compute outputs;
    for (const auto& [id, value] : graph.outputs) {
      if (value->op != cxl::Op::Column || value->column != id)
        outputs.statements.push_back(assignment(plan_.columns[id], value));
    }
    replace(last, rows, std::move(outputs));
  }

  /// Its readers stay.
  template <class Kind>
  void replace(StepId id, StepId input, Kind operation) {
    Step& step = plan_.steps[id];
    step.inputs = {input};
    step.operation = std::make_shared<Kind>(std::move(operation));
    step.failure = {};
  }

  StepId repair(const JoinSteps& made, Repair how, StepId last) {
    const NodeId node = plan_.steps[last].node;
    std::vector<SortKey> keys;
    keys.reserve(made.positions.size());
    for (const Field& position : made.positions) keys.push_back({position.id});
    const bool sorts_rows = how == Repair::SortRows || how == Repair::SortMatches;
    if (sorts_rows && joins_later_sort(last, keys)) return made.last;
    if (how == Repair::SortRows) return add_step(plan_, node, {made.last}, Sort(keys));
    if (how == Repair::SortMatches) {
      return add_step(plan_, node, {made.last},
                      SortWithinGroups({keys.front()}, {keys.begin() + 1, keys.end()}));
    }
    if (how == Repair::SortGroups) {
      const StepId grouping = *grouping_of(last);
      const Field first = plan_.columns.add("$first arrival", {Kind::Binary});
      plan_.steps[grouping].as<Aggregate>()->totals.push_back(
          {cxl::AggregateFunction::Min, made.positions, first,
           plan_.columns.add("$state", {Kind::String}).id});
      if (joins_later_sort(grouping, std::array{SortKey{first.id}})) return made.last;
      Step moved = plan_.steps[grouping];
      plan_.steps.push_back(std::move(moved));
      replace(grouping, plan_.steps.size() - 1, Sort({{first.id}}));
    }
    return made.last;
  }

  /// "`a` (9,000 rows) with (`b` (40) with `c` (5))": each driver, and then what is built for it.
  std::string describe_tree(const JoinGraph& graph, const JoinOrders& orders,
                            const JoinTree& tree) const {
    std::map<InputSet, std::string> texts;
    for (std::size_t i = 0; i < graph.inputs.size(); ++i) {
      texts[InputSet{1} << i] =
          formatted("{} (about {} rows)", quoted_node(plan_, graph.inputs[i].step),
                    rounded_count(orders.input_rows[i]));
    }
    for (const auto [driver, build] : tree) {
      texts[driver | build] = std::has_single_bit(build)
                                  ? formatted("{} with {}", texts[driver], texts[build])
                                  : formatted("{} with [{}]", texts[driver], texts[build]);
    }
    return texts.rbegin()->second;
  }

  Plan& plan_;
  Estimator estimator_;
  std::vector<StepId> steps_;
  std::vector<std::vector<Reading>> readers_;
  std::vector<bool> is_free_;
  std::vector<bool> taken_;
};

}  // namespace

void reorder_joins(Plan& plan) { Reorderer(plan).reorder_all(); }

}  // namespace headrace
