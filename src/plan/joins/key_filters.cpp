// Once a join has its build rows, their keys can filter the reads behind its driver. Such a filter
// lets some rows pass that match nothing, and which ones differs from run to run. So it passes only
// steps in which those rows leave no trace.
#include <algorithm>
#include <set>

#include "base/strings.h"
#include "plan/joins/rules.h"
#include "plan/lineage.h"
#include "plan/rewrite/filter_move.h"
#include "plan/schedule.h"
#include "plan/steps/all.h"

namespace headrace {
namespace {

class KeyFilterRouter {
 public:
  explicit KeyFilterRouter(Plan& plan)
      : plan_(plan), readers_(step_readers(plan, plan.schedule)), times_(plan.steps.size()) {
    for (std::size_t time = 0; time < plan.schedule.size(); ++time)
      times_[plan.schedule[time]] = time;
  }

  void route(StepId id) {
    const Step& step = plan_.steps[id];
    Join& join = *step.as<Join>();
    const std::string keys = "the keys of " + quoted_node(plan_, step.inputs[Join::kBuild]);
    for (std::size_t i = 0; i < join.conditions.size(); ++i) {
      const JoinCondition& key = join.conditions[i];
      if (!key.is_plain_equality()) continue;
      if (!join.ignores_unpaired(Join::kDriver)) {
        return note(step, false,
                    formatted("{} filter no read: {}", keys,
                              join.can_fail() ? "the condition can fail"
                                              : "driver rows that match nothing count too"));
      }
      reads_.clear();
      obstacle_.clear();
      open_ = {{{step.inputs[Join::kDriver], key.driver}, {id, i}}};
      for (seen_.clear(); !open_.empty();) {
        Path path = std::move(open_.back());
        open_.pop_back();
        follow(path);
      }
      if (!reads_.empty()) join.filtering_keys.push_back(i);
      note(step, !reads_.empty(),
           reads_.empty() ? formatted("{} filter no read by `{}`: {}", keys,
                                      cxl::to_text(*key.driver, plan_.columns), obstacle_)
                          : formatted("{} filter {}", keys, headrace::join(reads_, " and ")));
    }
  }

 private:
  struct Path {
    Traced column;
    Read::KeyFilter filter;
  };

  void note(const Step& step, bool applied, std::string why) {
    plan_.rewrites.push_back({"key_filter", step.node, applied, std::move(why)});
  }

  void stop(StepId at, std::string_view why) {
    if (obstacle_.empty())
      obstacle_ = formatted("`{}` {}", plan_.nodes[plan_.steps[at].node].name, why);
  }

  /// A reduction serves the very join that reads the step, so it can do with as few rows.
  bool is_shared(StepId id) const {
    return std::ranges::count_if(readers_[id], [&](const Reading& reader) {
             const Join* const join = plan_.steps[reader.step].as<Join>();
             return join == nullptr || reader.input != Join::kBuild || !join->is_reduction ||
                    join->guards_failures;
           }) > 1;
  }

  void go_on(const Path& path, StepId step, cxl::ExprPtr column) {
    open_.push_back({{step, std::move(column)}, path.filter});
  }

  void follow(Path& path) {
    const auto& [id, column] = path.column;
    const Step& step = plan_.steps[id];
    if (!column || column->op != cxl::Op::Column) return stop(id, "gives a key that is computed");
    if (!seen_.emplace(id, column->column).second) return;
    if (is_shared(id)) return stop(id, "has another reader, which needs all its rows");
    if (step.as<Read>() != nullptr) return arrive(path);
    if (step.operation.can_fail()) return stop(id, "can fail, so it must always get the same rows");
    if (step.as<Join>() != nullptr) return follow_join(path);
    if (const Compute* compute = step.as<Compute>()) {
      if (!is_transparent(step)) return stop(id, "must see every row");
      return go_on(path, step.inputs[0], before(compute->statements, column));
    }
    if (step.as<Hold>() != nullptr) return go_on(path, step.inputs[0], column);
    const FilterMove move = move_filter_through(plan_, step, column);
    if (move.to.empty()) stop(id, "gives other rows if it gets fewer");
    for (const auto& [input, earlier] : move.to) go_on(path, step.inputs[input], earlier);
  }

  void follow_join(Path& path) {
    const auto& [id, column] = path.column;
    const Step& step = plan_.steps[id];
    const Join& join = *step.as<Join>();
    if (join.rules.requires_match || keeps_unpaired_build(join.kind))
      return stop(id, "takes note of rows that match nothing");
    const bool is_built = join.build_input(column->column).has_value();
    if (is_built && keeps_unpaired_driver(join.kind)) return stop(id, "keeps rows without a match");
    // A second match must be found in every run or in none.
    const bool checks = join.rules.match == MatchRules::Match::One;
    if (checks) path.filter.checking_joins.push_back(id);
    const auto to_build = [&](const cxl::ExprPtr& operand) {
      if (!checks)
        go_on(path, step.inputs[Join::kBuild], join.on_build_input(operand, plan_.columns));
    };

    if (!is_built) go_on(path, step.inputs[Join::kDriver], column);
    if (is_built && join.rules.match == MatchRules::Match::All) to_build(column);
    for (const JoinCondition& key : join.conditions) {
      if (!key.is_plain_equality()) continue;
      const cxl::Expr& operand = is_built ? *key.build : *key.driver;
      if (operand.op != cxl::Op::Column || operand.column != column->column) continue;
      go_on(path, step.inputs[Join::kDriver], key.driver);
      to_build(key.build);
    }
    if (is_built && join.rules.match != MatchRules::Match::All) stop(id, "picks among its matches");
  }

  void arrive(Path& path) {
    const auto& [id, column] = path.column;
    Read& read = *plan_.steps[id].as<Read>();
    const StepId build = plan_.steps[path.filter.join].inputs[Join::kBuild];
    if (times_[id] <= times_[build]) return stop(id, "is read before they are known");
    if (!read.built.contains(column->column) || is_boxed(column->type.kind))
      return stop(id, "has no plain column for them");
    path.filter.column = column->column;
    read.key_filters.push_back(std::move(path.filter));
    reads_.push_back(formatted("`{}` in the read of {}", plan_.columns[column->column].name,
                               quoted_node(plan_, id)));
  }

  Plan& plan_;
  std::vector<std::vector<Reading>> readers_;
  std::vector<std::size_t> times_;

  // For the key in hand.
  std::vector<Path> open_;
  std::set<std::pair<StepId, ColumnId>> seen_;
  std::vector<std::string> reads_;
  std::string obstacle_;
};

}  // namespace

void pass_key_filters(Plan& plan) {
  KeyFilterRouter router(plan);
  for (const StepId id : plan.schedule) {
    if (plan.steps[id].as<Join>() != nullptr) router.route(id);
  }
}

}  // namespace headrace
