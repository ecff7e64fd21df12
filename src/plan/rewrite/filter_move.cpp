#include "plan/rewrite/filter_move.h"

#include <algorithm>

#include "column/nested.h"
#include "cxl/evaluate.h"
#include "plan/steps/all.h"

namespace headrace {
namespace {

bool guards_dead_letters(const Plan& plan, const Step& step) {
  return plan.settings.errors.continues && step.operation.can_fail();
}

bool calls_a_function(const cxl::Expr& expr) {
  return expr.op == cxl::Op::Call ||
         std::ranges::any_of(expr.args, [](const auto& arg) { return calls_a_function(*arg); });
}

/// For a step whose groups of `keys` do not affect each other. A condition on those keys rejects
/// whole groups, so testing it first cannot change a group that survives.
FilterMove move_filter_below_groups(const Plan& plan, const Step& step,
                                    std::span<const ColumnId> keys, const cxl::ExprPtr& condition,
                                    std::string_view rule) {
  const std::string& name = plan.nodes[step.node].name;
  if (!ColumnSet(keys).covers(cxl::columns_read(*condition))) {
    return FilterMove::declined(
        rule,
        formatted("stays above `{}`: it reads more than the keys, so dropping rows first would "
                  "change what their groups give",
                  name),
        "test any part that names only keys apart from the rest, with `and`");
  }
  if (can_split_a_group(plan, *condition)) {
    return FilterMove::declined(
        rule,
        formatted("stays above `{}`: it could tell apart keys that are equal, such as 1.0 and 1.00",
                  name));
  }
  if (guards_dead_letters(plan, step)) return declined_for_dead_letters(plan, step, rule);
  return FilterMove::moved(
      0, condition, rule,
      formatted("moves below `{}`: it names only keys, so it drops whole groups", name));
}

FilterMove move_filter_below_aggregate(const Plan& plan, const Step& step,
                                       const cxl::ExprPtr& condition) {
  constexpr std::string_view kRule = "filter_below_aggregate";
  const Aggregate& aggregate = *step.as<Aggregate>();
  const std::string& name = plan.nodes[step.node].name;
  if (aggregate.is_global()) {
    return FilterMove::declined(
        kRule, formatted("stays above `{}`: a grand total gives a row even for no input", name));
  }
  const std::vector<ColumnId> keys = aggregate.key_ids();
  if (!ColumnSet(keys).covers(cxl::columns_read(*condition))) {
    return FilterMove::declined(
        kRule, formatted("stays above `{}`: it tests a total, which does not exist yet below, and "
                         "dropping the total's rows would change it",
                         name));
  }
  return move_filter_below_groups(plan, step, keys, condition, kRule);
}

/// The engine can call a body but not read it, so it goes only by what the author has declared.
FilterMove move_filter_past_function(const Plan& plan, const Step& step,
                                     const cxl::ExprPtr& condition) {
  constexpr std::string_view kRule = "filter_past_function";
  const BodyStep& call = *body_step(step);
  const std::string& name = plan.nodes[step.node].name;
  if (const Call* rows = step.as<Call>(); rows != nullptr && rows->opaque) {
    return FilterMove::declined(
        kRule,
        formatted("stays after `{}`: its body can be called but not read, so any field may be "
                  "one that it computes",
                  name),
        "filter before the function, or declare the fields that it `reads` and `writes`");
  }
  if (cxl::columns_read(*condition).overlaps(call.written())) {
    return FilterMove::declined(
        kRule, formatted("stays after `{}`: it tests a value that the body computes", name));
  }
  if (!call.pure) {
    return FilterMove::declined(
        kRule, formatted("stays after `{}`: its body may depend on seeing every row", name),
        "if each result depends only on its own row, declare the function `pure`");
  }
  if (const GroupCall* groups = step.as<GroupCall>()) {
    return move_filter_below_groups(plan, step, groups->key_ids(), condition, kRule);
  }
  if (guards_dead_letters(plan, step)) return declined_for_dead_letters(plan, step, kRule);
  return FilterMove::moved(
      0, condition, kRule,
      formatted("moves ahead of `{}`, which is pure and writes other fields", name));
}

constexpr std::string_view kThroughCombine = "filter_through_combine";

using Match = MatchRules::Match;

FilterMove stays(const std::string& name, std::string_view why, std::string advice = {}) {
  return FilterMove::declined(kThroughCombine, formatted("stays after `{}`: {}", name, why),
                              std::move(advice));
}

FilterMove to_driver(const std::string& name, const Join& join, const cxl::ExprPtr& condition) {
  if (keeps_unpaired_build(join.kind)) {
    return stays(name, "dropping driver rows first would leave more build rows unmatched");
  }
  return FilterMove::moved(Join::kDriver, condition, kThroughCombine,
                           formatted("moves to the driver side of `{}`", name));
}

FilterMove to_build(const Plan& plan, const std::string& name, const Join& join,
                    const cxl::ExprPtr& condition) {
  if (keeps_unpaired_driver(join.kind)) {
    return stays(name, "a driver row whose match was dropped first would go on with nulls",
                 "if such rows are not wanted, use `on_miss: skip` and `match: all`");
  }
  if (join.as_of) return stays(name, "dropping a build row first would let another be the closest");
  if (join.rules.match != Match::All) {
    return stays(name,
                 join.rules.match == Match::One
                     ? "dropping a build row first could hide a second match"
                     : "dropping a build row first would let a later one be the first match",
                 "if the keys of the build side are unique, use `match: all`");
  }
  return FilterMove::moved(Join::kBuild, join.on_build_input(condition, plan.columns),
                           kThroughCombine, formatted("moves to the build side of `{}`", name));
}

/// A side of a join is safe if a row dropped there takes exactly its own output rows with it, and
/// leaves no other row to be paired, or left unpaired, in its place.
FilterMove move_filter_through_join(const Plan& plan, const Step& step,
                                    const cxl::ExprPtr& condition) {
  const std::string& name = plan.nodes[step.node].name;
  const ColumnSet reads = cxl::columns_read(*condition);
  if (step.as<PickMatch>() != nullptr) {
    return stays(name, "which combination of rows it picks depends on all of them");
  }
  if (const auto* collect = step.as<CollectMatches>()) {
    if (reads.contains(collect->array)) return stays(name, "it tests the collected matches");
    return FilterMove::moved(0, condition);
  }

  const Join& join = *step.as<Join>();
  const bool checks_every_row = join.rules.match == Match::One && !join.rules.is_default;
  if (checks_every_row || join.rules.requires_match) {
    return stays(name, "the Combine checks the matches of every driver row",
                 "filter before the Combine, if only the remaining rows need that check");
  }
  if (guards_dead_letters(plan, step))
    return declined_for_dead_letters(plan, step, kThroughCombine);
  const ColumnSet build = join.build_outputs();
  if (!reads.overlaps(build)) return to_driver(name, join, condition);
  if (build.covers(reads)) return to_build(plan, name, join, condition);
  return stays(name, "it reads both sides");
}

FilterMove to_each_input(const Plan& plan, const Step& step, const cxl::ExprPtr& condition) {
  const Merge& merge = *step.as<Merge>();
  FilterMove move{.rule = "filter_through_merge",
                  .why = formatted("moves to each input of `{}`", plan.nodes[step.node].name)};
  for (std::size_t input = 0; input < merge.input_count; ++input) {
    move.to.emplace_back(
        input, cxl::substitute(condition, [&](ColumnId id) {
          const auto output = std::ranges::find(merge.outputs, id, &Merge::Output::id);
          return output == merge.outputs.end() ? nullptr
                                               : cxl::column(plan.columns[output->from[input]]);
        }));
  }
  return move;
}

FilterMove ahead_of_added_rows(const Plan& plan, const Step& step, const cxl::ExprPtr& condition) {
  const ColumnSet reads = cxl::columns_read(*condition);
  for (const Synthesize::Output& output : step.as<Synthesize>()->outputs) {
    if (!reads.contains(output.id)) continue;
    return FilterMove::declined(
        kFilterAtRead, formatted("stays after `{}`, whose new rows have their own `{}`",
                                 plan.nodes[step.node].name, plan.columns[output.id].name));
  }
  return FilterMove::moved(0, condition);
}

}  // namespace

/// 1.0 and 1.00, or 0 and -0, are one key, but a function can tell them apart.
bool can_split_a_group(const Plan& plan, const cxl::Expr& condition) {
  return std::ranges::any_of(cxl::columns_read(condition), [&](ColumnId key) {
    const Kind kind = plan.columns[key].type.kind;
    return is_boxed(kind) ||
           ((kind == Kind::Float || kind == Kind::Decimal) && calls_a_function(condition));
  });
}

bool drop_unmatched_rows(const Plan& plan, const Step& step, const cxl::Expr& condition) {
  Join* const join = step.as<Join>();
  if (join == nullptr || join->kind != JoinKind::Left || join->rules.match != Match::All ||
      join->rules.requires_match || join->can_fail()) {
    return false;
  }
  const ColumnSet reads = cxl::columns_read(condition);
  if (reads.empty() || !join->build_outputs().covers(reads)) return false;
  Batch unmatched(1);
  for (const ColumnId id : reads) unmatched.set(id, nulls_of(plan.columns[id].type, 1));
  RowFailures none;
  if (!cxl::select(condition, unmatched, none).empty()) return false;
  join->kind = JoinKind::Inner;
  return true;
}

FilterMove declined_for_dead_letters(const Plan& plan, const Step& step, std::string_view rule) {
  const std::string& name = plan.nodes[step.node].name;
  return FilterMove::declined(
      rule,
      formatted(
          "stays after work in `{}` that can fail: a row that it drops may be due a dead letter",
          name),
      "if such rows need no dead letter, write the filter before that work");
}

FilterMove move_filter_through(const Plan& plan, const Step& step, const cxl::ExprPtr& condition) {
  const std::string& name = plan.nodes[step.node].name;
  return step.operation.visit(Overloaded{
      [&](const Number&) { return FilterMove::moved(0, condition); },
      [&](const AnyOf<Sort, SortWithinGroups> auto&) {
        return FilterMove::moved(0, condition, "filter_below_sort",
                                 formatted("moves ahead of the sort in `{}`", name));
      },
      [&](const Merge&) { return to_each_input(plan, step, condition); },
      [&](const Aggregate&) { return move_filter_below_aggregate(plan, step, condition); },
      [&](const BodyStep&) { return move_filter_past_function(plan, step, condition); },
      [&](const Window& window) {
        return move_filter_below_groups(plan, step, window.keys, condition, "filter_below_window");
      },
      [&](const Synthesize&) { return ahead_of_added_rows(plan, step, condition); },
      [&](const Distinct& distinct) {
        return move_filter_below_groups(plan, step, distinct.keys, condition,
                                        "filter_below_distinct");
      },
      [&](const AnyOf<Join, CollectMatches, PickMatch> auto&) {
        return move_filter_through_join(plan, step, condition);
      },
      [&](const Gate&) {
        return FilterMove::declined(
            kFilterAtRead,
            formatted("stays after `{}`, a read that accepts no condition: its rows are rejected "
                      "in groups, and each row of a rejected group is due a dead letter",
                      name),
            "if rows may fail one by one, remove `correlation_key` or `dlq_granularity: document`");
      },
      // `push_filters` itself takes conditions into a Read and through a Compute.
      [&](const AnyOf<Limit, RowCap, Write, Demand, Hold, Exchange, Read, Compute> auto&) {
        return FilterMove::declined(
            kFilterAtRead,
            formatted("stays after `{}`, which counts or compares all the rows that reach it",
                      name),
            "if the filter should apply first, write it before that node");
      }});
}

}  // namespace headrace
