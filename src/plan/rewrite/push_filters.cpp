// Filters are split on `and`, and each condition travels towards the read until a step declines it.
// Steps are visited readers first, so a step sees at once all that its readers hand it.
#include <algorithm>
#include <set>

#include "plan/rewrite/filter_move.h"
#include "plan/rewrite/rules.h"
#include "plan/schedule.h"
#include "plan/steps/compute.h"
#include "plan/steps/join.h"
#include "plan/steps/read.h"

namespace headrace {
namespace {

using Action = cxl::Statement::Action;

struct Condition {
  cxl::ExprPtr test;
  NodeId author;
  /// As its author wrote it. Empty for the filter behind a port, which is not reported.
  std::string text;
};
/// Those written further upstream come first.
using Conditions = std::vector<Condition>;

/// Keeps planning linear in a long chain of filters. Later ones stay near where they were written.
constexpr std::size_t kMaxConditionsMoved = 64;
constexpr std::size_t kMaxTerms = 64;

std::size_t terms_of(const cxl::Expr& expr) {
  // A function may cost too much to compute twice.
  std::size_t terms = expr.op == cxl::Op::Call ? kMaxTerms : 1;
  for (const cxl::ExprPtr& arg : expr.args) terms += terms_of(*arg);
  return terms;
}

bool has_test(const Conditions& conditions, const cxl::Expr& test) {
  return std::ranges::any_of(
      conditions, [&](const Condition& each) { return cxl::same_expression(*each.test, test); });
}

/// The condition as a statement of the node `host`.
cxl::Statement as_filter(const Condition& condition, NodeId host) {
  cxl::Statement statement = filter(condition.test);
  if (condition.author != host) statement.moved_from = condition.author;
  return statement;
}

/// A condition that is true wherever `whole` is, and reads only columns that `is_known` accepts.
/// Null if there is none.
cxl::ExprPtr implied_part(const cxl::ExprPtr& whole,
                          const std::function<bool(const ColumnSet&)>& is_known) {
  if (whole->op != cxl::Op::And && whole->op != cxl::Op::Or)
    return is_known(cxl::columns_read(*whole)) ? whole : nullptr;
  const cxl::ExprPtr left = implied_part(whole->args[0], is_known);
  const cxl::ExprPtr right = implied_part(whole->args[1], is_known);
  if (left == whole->args[0] && right == whole->args[1]) return whole;
  if (left && right) return cxl::apply(whole->op, {left, right}, whole->span);
  if (whole->op == cxl::Op::Or) return nullptr;
  return left ? left : right;
}

class FilterPusher {
 public:
  FilterPusher(Plan& plan, bool draws_parts)
      : plan_(plan), continues_(plan.settings.errors.continues), draws_parts_(draws_parts) {}

  void push_all() {
    const std::vector<StepId> steps = live_steps(plan_);
    const std::vector<std::vector<Reading>> readers = step_readers(plan_, steps);
    handed_.resize(plan_.steps.size());
    for (auto id = steps.rbegin(); id != steps.rend(); ++id) {
      handed_[*id].resize(plan_.steps[*id].inputs.size());
      Conditions conditions = take_from(readers[*id], *id);
      if (plan_.steps[*id].as<Compute>() != nullptr) {
        through_statements(*id, std::move(conditions));
      } else if (Read* read = plan_.steps[*id].as<Read>()) {
        into_read(*read, plan_.steps[*id].node, conditions);
      } else {
        through_step(*id, readers[*id], conditions);
      }
    }
  }

 private:
  const std::string& name_of(StepId id) const { return plan_.nodes[plan_.steps[id].node].name; }

  void note(const Condition& condition, bool applied, const FilterMove& move) {
    if (condition.text.empty() || move.rule.empty()) return;
    std::string why = formatted("`{}` {}", condition.text, move.why);
    if (!noted_.emplace(condition.author, why).second) return;
    plan_.rewrites.push_back({move.rule, condition.author, applied, std::move(why), move.advice});
  }

  /// Tests the conditions just before the reader.
  void place(const Reading& reader, const Conditions& conditions) {
    if (conditions.empty()) return;
    cxl::Statements filters;
    for (const Condition& condition : conditions)
      filters.push_back(as_filter(condition, plan_.steps[reader.step].node));
    if (Compute* compute = plan_.steps[reader.step].as<Compute>()) {
      compute->statements.insert(compute->statements.begin(), filters.begin(), filters.end());
      return;
    }
    const StepId from =
        std::exchange(plan_.steps[reader.step].inputs[reader.input], plan_.steps.size());
    plan_.steps.push_back(
        {plan_.steps[reader.step].node, {from}, std::make_shared<Compute>(std::move(filters))});
  }

  /// The conditions that all readers of a step hand it. The others stay with their readers.
  Conditions take_from(std::span<const Reading> readers, StepId id) {
    if (readers.size() == 1) return std::move(handed_[readers[0].step][readers[0].input]);
    Conditions common;
    for (const Reading& reader : readers) {
      Conditions own;
      for (const Condition& condition : handed_[reader.step][reader.input]) {
        const auto other = std::ranges::find_if(readers, [&](const Reading& each) {
          return !has_test(handed_[each.step][each.input], *condition.test);
        });
        if (other != readers.end()) {
          note(condition, false, declined_for_other_reader(id, other->step));
          own.push_back(condition);
        } else if (!has_test(common, *condition.test)) {
          common.push_back(condition);
        }
      }
      place(reader, own);
    }
    return common;
  }

  FilterMove declined_for_other_reader(StepId id, StepId other) const {
    const bool own_port = plan_.steps[id].node == plan_.steps[other].node;
    return FilterMove::declined(
        kFilterAtRead,
        formatted("stays after `{}`, whose output {} depends on too", name_of(id),
                  own_port ? "another branch" : formatted("`{}`", name_of(other))),
        formatted("if no reader needs those rows, filter before `{}` or directly after it",
                  name_of(id)));
  }

  void into_read(Read& read, NodeId source, const Conditions& conditions) {
    for (const Condition& condition : conditions) {
      const auto same = [&](const cxl::ExprPtr& each) {
        return cxl::same_expression(*each, *condition.test);
      };
      if (std::ranges::none_of(read.filters, same)) read.filters.push_back(condition.test);
      note(condition, true,
           {.rule = kFilterAtRead,
            .why =
                formatted("is tested in the read of `{}`, which builds other columns only for the "
                          "rows that pass",
                          plan_.nodes[source].name)});
    }
  }

  void through_step(StepId id, std::span<const Reading> readers, const Conditions& conditions) {
    Conditions stopped;
    for (const Condition& condition : conditions) {
      if (drop_unmatched_rows(plan_, plan_.steps[id], *condition.test)) {
        note(condition, true,
             {.rule = "outer_to_inner",
              .why =
                  formatted("rejects the rows without a match, so `{}` drops them", name_of(id))});
      }
      const FilterMove move = move_filter_through(plan_, plan_.steps[id], condition.test);
      note(condition, !move.to.empty(), move);
      if (move.to.empty()) {
        stopped.push_back(condition);
        hand_on_parts(id, condition);
      }
      for (const auto& [input, test] : move.to) {
        handed_[id][input].push_back({test, condition.author, condition.text});
      }
    }
    for (const Reading& reader : readers) place(reader, stopped);
  }

  /// A condition that reads both sides of a Join may still say something of each alone.
  void hand_on_parts(StepId id, const Condition& condition) {
    const Join* const join = plan_.steps[id].as<Join>();
    if (join == nullptr || !draws_parts_) return;
    const ColumnSet build = join->build_outputs();
    const ColumnSet all_reads = cxl::columns_read(*condition.test);
    const bool reads_both = build.overlaps(all_reads) && !build.covers(all_reads);
    for (const bool of_build : {true, false}) {
      const cxl::ExprPtr part = implied_part(condition.test, [&](const ColumnSet& reads) {
        return of_build ? build.covers(reads) : !build.overlaps(reads);
      });
      if (!part && condition.test->op == cxl::Op::Or && reads_both) {
        note(condition, false,
             {.rule = "filter_from_or",
              .why = formatted(
                  "implies nothing of `{}` alone, as not each of its branches tests that",
                  name_of(plan_.steps[id].inputs[of_build ? Join::kBuild : Join::kDriver]))});
      }
      if (!part || part == condition.test) continue;
      for (const auto& [input, test] : move_filter_through(plan_, plan_.steps[id], part).to) {
        const std::string text = cxl::to_text(*part, plan_.columns);
        handed_[id][input].push_back({test, condition.author, text});
        note(condition, true,
             {.rule = "filter_from_or",
              .why = formatted("implies `{}`, which moves ahead of `{}`", text, name_of(id))});
      }
    }
  }

  /// Works from the last statement to the first, and so builds the new list backwards.
  void through_statements(StepId id, Conditions moving) {
    cxl::Statements& statements = plan_.steps[id].as<Compute>()->statements;
    cxl::Statements reversed;
    for (auto statement = statements.rbegin(); statement != statements.rend(); ++statement) {
      for (std::size_t i = moving.size(); i-- > 0;) {
        const FilterMove move =
            i < kMaxConditionsMoved ? past_statement(id, *statement, moving[i].test) : FilterMove{};
        if (!move.to.empty()) {
          moving[i].test = move.to.front().second;
          continue;
        }
        note(moving[i], false, move);
        reversed.push_back(as_filter(moving[i], plan_.steps[id].node));
        moving.erase(moving.begin() + i);
      }
      if (statement->action == Action::Filter) statement->expr = split(id, *statement, moving);
      if (statement->expr) reversed.push_back(std::move(*statement));
    }
    statements.assign(std::make_move_iterator(reversed.rbegin()),
                      std::make_move_iterator(reversed.rend()));
    handed_[id][0] = std::move(moving);
  }

  FilterMove past_statement(StepId id, const cxl::Statement& statement,
                            const cxl::ExprPtr& test) const {
    const auto stays = [&](std::string_view why) {
      return FilterMove::declined(kFilterAtRead,
                                  formatted("stays after {} in `{}`", why, name_of(id)));
    };
    if (must_see_every_row(statement)) {
      return stays("a validation or a trace, which must see every row,");
    }
    const bool can_fail = cxl::can_fail(statement);
    if (continues_ && can_fail)
      return declined_for_dead_letters(plan_, plan_.steps[id], kFilterAtRead);
    if (!cxl::columns_read(*test).overlaps(cxl::columns_written(statement)))
      return FilterMove::moved(0, test);

    if (statement.action == Action::Expand) return stays("the `emit each` that gives its value");
    const std::string computed =
        formatted("`{}` is computed", plan_.columns[statement.target].name);
    if (can_fail) return stays(computed + ", which can fail,");
    cxl::ExprPtr inlined = cxl::substitute(test, [&](ColumnId column) {
      return column == statement.target ? statement.expr : nullptr;
    });
    if (!statement.expr->args.empty() && terms_of(*inlined) > kMaxTerms) return stays(computed);
    return FilterMove::moved(0, std::move(inlined));
  }

  /// Adds to `moving` the parts of a filter that may leave it, and returns what is left, if
  /// anything.
  cxl::ExprPtr split(StepId id, const cxl::Statement& statement, Conditions& moving) {
    const cxl::ExprPtr& whole = statement.expr;
    const NodeId author = statement.moved_from.value_or(plan_.steps[id].node);
    const bool is_port = plan_.nodes[author].ports.size() > 1;
    const std::vector<cxl::ExprPtr> parts = cxl::conjuncts(whole);
    Conditions leaving;
    cxl::ExprPtr left;
    for (const cxl::ExprPtr& part : parts) {
      Condition condition{part, author, is_port ? "" : cxl::to_text(*part, plan_.columns)};
      // After a null, `and` still computes its right side, where a filter of its own would not.
      const bool hides_failures =
          (left && cxl::can_fail(*left)) || (part->type.nullable && cxl::can_fail(*whole));
      if (cxl::can_fail(*part)) {
        note(condition, false,
             FilterMove::declined(
                 kFilterAtRead, "can fail, so it stays behind all that guards it",
                 "test the same in a way that cannot fail, such as a plain comparison"));
      } else if (continues_ && hides_failures) {
        note(condition, false, declined_for_dead_letters(plan_, plan_.steps[id], kFilterAtRead));
      } else {
        leaving.push_back(std::move(condition));
        continue;
      }
      left = left ? cxl::apply(cxl::Op::And, {left, part}, whole->span) : part;
    }
    moving.insert(moving.begin(), leaving.begin(), leaving.end());
    return leaving.empty() ? whole : left;
  }

  Plan& plan_;
  bool continues_;
  bool draws_parts_;
  /// For each step and input, the conditions that the step hands upstream.
  std::vector<std::vector<Conditions>> handed_;
  std::set<std::pair<NodeId, std::string>> noted_;
};

}  // namespace

bool must_see_every_row(const cxl::Statement& statement) {
  return statement.action == Action::Require || cxl::logs(statement);
}

void push_filters(Plan& plan) { FilterPusher(plan, /*draws_parts=*/true).push_all(); }

void push_added_filters(Plan& plan) {
  const std::size_t notes = plan.rewrites.size();
  FilterPusher(plan, /*draws_parts=*/false).push_all();
  plan.rewrites.resize(notes);
}

}  // namespace headrace
