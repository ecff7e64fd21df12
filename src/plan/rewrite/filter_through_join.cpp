// A side of a join is safe if a row dropped there takes exactly its own output rows with it, and
// leaves no other row to be paired, or left unpaired, in its place.
#include <algorithm>

#include "plan/rewrite/filter_move.h"
#include "plan/steps/join.h"

namespace headrace {
namespace {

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
  if (join.rules.match != Match::All) {
    return stays(name,
                 join.rules.match == Match::One
                     ? "dropping a build row first could hide a second match"
                     : "dropping a build row first would let a later one be the first match",
                 "if the keys of the build side are unique, use `match: all`");
  }
  const cxl::ExprPtr on_input = cxl::substitute(condition, [&](ColumnId id) {
    const auto column = std::ranges::find(join.build_columns, id, &Join::BuildColumn::output);
    return column == join.build_columns.end() ? nullptr : cxl::column(plan.columns[column->input]);
  });
  return FilterMove::moved(Join::kBuild, on_input, kThroughCombine,
                           formatted("moves to the build side of `{}`", name));
}

}  // namespace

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

}  // namespace headrace
