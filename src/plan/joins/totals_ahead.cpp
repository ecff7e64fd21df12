// Eager aggregation. If all totals are of one input of a join, that input can be totalled first, by
// the columns that later steps read. The join then passes on saved states, so no sum is rounded
// twice. Groups keep their sequence: the first row of a group is made of first rows of the early
// groups.
#include <algorithm>

#include "base/strings.h"
#include "plan/estimate/estimator.h"
#include "plan/explain/wording.h"
#include "plan/joins/rules.h"
#include "plan/lineage.h"
#include "plan/rewrite/rules.h"
#include "plan/schedule.h"
#include "plan/steps/all.h"

namespace headrace {
namespace {

bool can_split_totals(const Aggregate& aggregate) {
  return (aggregate.method == Aggregate::Method::Hash || aggregate.keys.empty()) &&
         !aggregate.per_file && !aggregate.totals.empty() &&
         std::ranges::none_of(aggregate.totals, [](const Total& total) {
           return total.keeps_values() || total.needs_positions() || total.carries_column() ||
                  total.part != Total::Part::Whole;
         });
}

/// A way down from an Aggregate, and what the steps on it need from below.
struct Descent {
  Reading reader;
  /// Of all totals in turn.
  std::vector<cxl::ExprPtr> arguments;
  /// The columns that are needed for anything else.
  ColumnSet others;
  /// The Joins that it entered by their build side.
  std::vector<StepId> built_by = {};
  /// One of those gives nulls where it has no match.
  bool may_be_missing = false;

  ColumnSet argument_reads() const {
    ColumnSet reads;
    for (const cxl::ExprPtr& argument : arguments) reads.insert(cxl::columns_read(*argument));
    return reads;
  }
};

class EarlyTotals {
 public:
  explicit EarlyTotals(Plan& plan) : plan_(plan), estimator_(plan) {}

  void add_all() {
    const std::vector<StepId> steps = analyse_steps(plan_);
    readers_ = step_readers(plan_, steps);
    for (const StepId id : steps) {
      const Aggregate* const aggregate = plan_.steps[id].as<Aggregate>();
      if (aggregate != nullptr && can_split_totals(*aggregate)) consider(id, *aggregate);
    }
  }

 private:
  StepId below(const Descent& descent) const {
    return plan_.steps[descent.reader.step].inputs[descent.reader.input];
  }

  void consider(StepId id, const Aggregate& aggregate) {
    Descent descent{{id, 0}, {}, ColumnSet(aggregate.key_ids())};
    for (const Total& total : aggregate.totals) {
      for (const Field& argument : total.args) descent.arguments.push_back(cxl::column(argument));
    }
    std::optional<Descent> best;
    std::optional<RewriteNote> note;
    while (below(descent) < readers_.size() && readers_[below(descent)].size() == 1) {
      const bool is_join = plan_.steps[below(descent)].as<Join>() != nullptr;
      if (!(is_join ? enter_join(descent, aggregate) : pass_statements(descent))) break;
      if (!is_join) continue;
      const std::optional<RewriteNote> verdict = judge(id, descent);
      if (!verdict || (best && !verdict->applied)) continue;
      note = verdict;
      if (verdict->applied) best = descent;
    }
    if (note) plan_.rewrites.push_back(*note);
    if (best) split(id, *best);
  }

  bool pass_statements(Descent& descent) const {
    const StepId id = below(descent);
    if (!is_transparent(plan_.steps[id])) return false;
    descent.reader = {id, 0};
    const Compute* const compute = plan_.steps[id].as<Compute>();
    if (compute == nullptr) return true;
    for (auto each = compute->statements.rbegin(); each != compute->statements.rend(); ++each) {
      const bool assigns = each->action == cxl::Statement::Action::Assign;
      if (assigns && !descent.others.contains(each->target)) continue;
      if (assigns) descent.others.erase(each->target);
      descent.others.insert(cxl::columns_read(*each->expr));
    }
    for (cxl::ExprPtr& argument : descent.arguments) {
      argument = before(compute->statements, argument);
      if (!argument) return false;
    }
    return true;
  }

  bool enter_join(Descent& descent, const Aggregate& aggregate) {
    const StepId id = below(descent);
    const Step& step = plan_.steps[id];
    const Join& join = *step.as<Join>();
    if (join.can_fail() || join.rules.reports() || keeps_unpaired_build(join.kind) ||
        step.wanted.contains(join.position) || !estimator_.rows(id)) {
      return false;
    }
    const ColumnSet built = join.build_outputs();
    const ColumnSet reads = descent.argument_reads();
    const bool gives_all = join.rules.match == MatchRules::Match::All && !only_filters(join.kind);
    const bool takes_build = reads.empty() ? gives_all && join.kind == JoinKind::Inner &&
                                                 estimator_.rows(step.inputs[Join::kBuild]) >
                                                     estimator_.rows(step.inputs[Join::kDriver])
                                           : reads.overlaps(built);
    if (takes_build && (!gives_all || !built.covers(reads))) return false;
    if (takes_build && join.kind == JoinKind::Left) {
      // A row without a match has no state, and so must add nothing to any total.
      const auto is_column = [](const cxl::ExprPtr& each) { return each->op == cxl::Op::Column; };
      if (!std::ranges::all_of(descent.arguments, is_column) ||
          std::ranges::any_of(aggregate.totals,
                              [](const Total& each) { return each.args.empty(); })) {
        return false;
      }
      descent.may_be_missing = true;
    }

    for (const JoinCondition& condition : join.conditions)
      descent.others.insert(cxl::columns_read(*condition.test));
    ColumnSet own;
    for (const ColumnId column : descent.others) {
      const std::optional<ColumnId> input = join.build_input(column);
      if (input.has_value() == takes_build) own.insert(input.value_or(column));
    }
    descent.others = own;
    descent.reader = {id, takes_build ? Join::kBuild : Join::kDriver};
    if (!takes_build) return true;
    descent.built_by.push_back(id);
    for (cxl::ExprPtr& each : descent.arguments) each = join.on_build_input(each, plan_.columns);
    return true;
  }

  /// Nothing where there is no choice to speak of.
  std::optional<RewriteNote> judge(StepId id, const Descent& descent) {
    constexpr double kRowsPerGroup = 8;
    const std::vector<ColumnId> keys(descent.others.begin(), descent.others.end());
    const auto is_exact = [&](ColumnId key) { return has_one_form(plan_.columns[key].type.kind); };
    const StepId input = below(descent);
    const double rows = *estimator_.rows(input);
    if (keys.empty() || !std::ranges::all_of(keys, is_exact) || rows < kRowsWorthPlanning)
      return std::nullopt;

    RewriteNote note{"totals_ahead_of_join", plan_.steps[id].node};
    const auto declined = [&](std::string_view why) {
      note.why =
          formatted("{} is not totalled ahead of its join: {}", quoted_node(plan_, input), why);
      return note;
    };
    const double joined = *estimator_.rows(plan_.steps[id].inputs.front());
    if (joined < rows / 2) return declined("most of its rows are dropped later");
    const double groups = estimator_.groups(input, keys);
    if (groups * kRowsPerGroup > rows) return declined("too few of its rows share their keys");
    // Otherwise it saves only look-ups, which cost less than finding a group among many.
    if (!descent.may_be_missing && joined < 2 * rows && *estimator_.rows(id) < groups / 4)
      return declined("looking its rows up costs less than grouping them");
    note.applied = true;
    note.why = formatted("{} is totalled by {} ahead of its join: about {} rows become {}",
                         quoted_node(plan_, input), plan_.columns.names(keys), rounded_count(rows),
                         rounded_count(groups));
    return note;
  }

  void split(StepId id, const Descent& descent) {
    const auto add_column = [&](std::string name, Type type) {
      return plan_.columns.add(std::move(name), type);
    };
    Compute arguments;
    Aggregate early{.position = add_column("$position", {Kind::Int}),
                    .first_position_state = add_column("$state", {Kind::String}).id,
                    .fault = add_column("$fault", {Kind::Int}).id};
    for (const ColumnId key : descent.others) early.keys.push_back(plan_.columns[key]);
    auto value = descent.arguments.begin();
    for (Total& total : plan_.steps[id].as<Aggregate>()->totals) {
      total.whole = std::make_shared<const Total>(total);
      Total& first = early.totals.emplace_back(total);
      first.part = Total::Part::Early;
      first.result = add_column(total.result.name, {Kind::String, true});
      first.state = add_column("$state", {Kind::String}).id;
      for (Field& argument : first.args) {
        argument = add_column("$argument", argument.type);
        arguments.statements.push_back(assignment(argument, *value++));
      }
      total.part = Total::Part::Late;
      total.args = {first.result};
      for (const StepId join : descent.built_by)
        plan_.steps[join].as<Join>()->build_columns.push_back({first.result.id, first.result.id});
    }
    const NodeId node = plan_.steps[id].node;
    const StepId computed = add_step(plan_, node, {below(descent)}, std::move(arguments));
    const StepId totalled = add_step(plan_, node, {computed}, std::move(early));
    plan_.steps[descent.reader.step].inputs[descent.reader.input] = totalled;
  }

  Plan& plan_;
  Estimator estimator_;
  std::vector<std::vector<Reading>> readers_;
};

}  // namespace

void total_ahead_of_joins(Plan& plan) { EarlyTotals(plan).add_all(); }

}  // namespace headrace
