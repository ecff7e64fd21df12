// What a limit can save upstream: a sort need keep only its top rows, and a read may stop.
#include <algorithm>

#include "plan/rewrite/rules.h"
#include "plan/schedule.h"
#include "plan/steps/all.h"

namespace headrace {
namespace {

using Action = cxl::Statement::Action;

bool changes_row_count(const cxl::Statement& statement) {
  return statement.action == Action::Filter || statement.action == Action::Expand;
}

/// Whether nobody can tell if the step is given only the first of its rows.
bool is_rowwise(const Step& step) {
  return step.operation.visit(Overloaded{
      [](const AnyOf<Compute, Number> auto&) { return true; },
      [](const Call& call) { return call.pure; },
      [](const AnyOf<Read, Write, Demand, GroupCall, Synthesize, Merge, Hold, Gate, Limit, Sort,
                     SortWithinGroups, Distinct, Aggregate, Window, Join, PickMatch, CollectMatches,
                     RowCap, Exchange> auto&) { return false; }});
}

/// The row-wise steps before a limit, and the step that gives them their rows.
struct Feed {
  std::vector<Step*> rowwise;
  Step* origin = nullptr;
  bool shared = false;

  bool has(bool (*test)(const cxl::Statement&)) const {
    return std::ranges::any_of(rowwise, [&](const Step* step) {
      const Compute* compute = step->as<Compute>();
      return compute != nullptr && std::ranges::any_of(compute->statements, test);
    });
  }
  bool can_fail() const {
    return std::ranges::any_of(rowwise,
                               [](const Step* step) { return step->operation.can_fail(); });
  }
};

/// Calls `rule(limit, feed)` for each limit fed by a step of kind Origin. The rule returns why it
/// declines, or nothing once it has made its change.
template <class Origin, class Rule>
void for_each_limit(Plan& plan, std::string_view name, std::string_view gain, const Rule& rule) {
  const std::vector<StepId> steps = live_steps(plan);
  const std::vector<std::vector<Reading>> readers = step_readers(plan, steps);
  for (const StepId id : steps) {
    Limit* limit = plan.steps[id].as<Limit>();
    if (limit == nullptr) continue;
    Feed feed;
    for (StepId from = plan.steps[id].inputs[0];; from = plan.steps[from].inputs[0]) {
      feed.origin = &plan.steps[from];
      feed.shared = feed.shared || readers[from].size() > 1;
      if (!is_rowwise(*feed.origin)) break;
      feed.rowwise.push_back(feed.origin);
    }
    if (feed.origin->as<Origin>() == nullptr) continue;
    const std::string_view obstacle = feed.shared ? "another node depends on those rows too"
                                      : feed.has(must_see_every_row)
                                          ? "a validation or a trace must see every row"
                                          : rule(*limit, feed);
    const std::string& origin = plan.nodes[feed.origin->node].name;
    plan.rewrites.push_back(
        {name, plan.steps[id].node, obstacle.empty(),
         obstacle.empty() ? formatted("`{}` {} {}", origin, gain, counted(limit->rows, "row"))
                          : formatted("`{}` gives all its rows: {}", origin, obstacle)});
  }
}

constexpr std::string_view kDeadLettersDue = "rows past the limit may be due a dead letter";

}  // namespace

void keep_top_rows(Plan& plan) {
  for_each_limit<Sort>(plan, "top_rows", "keeps only its first",
                       [&](const Limit& limit, const Feed& feed) -> std::string_view {
                         if (feed.has(changes_row_count))
                           return "rows are dropped or multiplied before the limit";
                         if (plan.settings.errors.continues && feed.can_fail())
                           return kDeadLettersDue;
                         feed.origin->as<Sort>()->top = limit.rows;
                         return {};
                       });
}

void stop_read_at_limit(Plan& plan) {
  for_each_limit<Read>(plan, "stop_at_limit", "stops reading once the limit has its",
                       [&](Limit& limit, const Feed& feed) -> std::string_view {
                         if (!feed.origin->as<Read>()->declared_order.empty())
                           return "its declared order must be verified to the end";
                         const std::uint64_t least_read =
                             feed.has(changes_row_count) ? std::min<std::uint64_t>(limit.rows, 1)
                                                         : limit.rows;
                         if (feed.origin->as<Read>()->min_rows > least_read)
                           return "`min_rows` counts rows past the limit";
                         if (plan.settings.errors.continues) return kDeadLettersDue;
                         limit.stops_read = true;
                         feed.origin->failure.ends_at_limit = true;
                         for (Step* step : feed.rowwise) step->failure.ends_at_limit = true;
                         return {};
                       });
}

}  // namespace headrace
