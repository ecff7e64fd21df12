#include "plan/rewrite/filter_move.h"

#include <algorithm>

#include "plan/steps/all.h"

namespace headrace {
namespace {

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

bool guards_dead_letters(const Plan& plan, const Step& step) {
  return plan.settings.errors.continues && step.operation.can_fail();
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
