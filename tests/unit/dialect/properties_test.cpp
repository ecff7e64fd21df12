// The planner's passes, on plans that are loaded from YAML.
#include "plan/properties.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>

#include "dialect/load.h"
#include "plan/bind/bind_graph.h"
#include "plan/planner.h"
#include "plan/steps/all.h"

namespace headrace {
namespace {

/// The nodes come after a Source `s`, sorted by `k`, and the last is called `last`.
Graph graph_of(const std::string& nodes, const std::string& sink = "") {
  std::ofstream file("in.csv");
  file << "k,v\n";
  for (int row = 0; row < 1000; ++row) file << 1'000'000 + row << ",1234567\n";
  file.close();
  const std::string yaml = R"(nodes:
  - {type: source, name: s, config: {path: in.csv, sort_order: [k],
      schema: [{name: k, type: int}, {name: v, type: int}]}}
)" + nodes + "  - {type: sink, name: out, input: last, config: {path: out.csv" +
                           sink + "}}\n";
  std::vector<Diagnostic> warnings;
  return load_pipeline("pipeline.yaml", {.contents = yaml}, warnings);
}

template <class Kind>
Step& step_of(Plan& plan) {
  return *std::ranges::find_if(plan.steps, [](const Step& step) { return step.as<Kind>(); });
}

const std::string kTotals =
    "  - {type: aggregate, name: last, input: s, config: {group_by: [k], cxl: emit n = sum(v)}}\n";

TEST(Properties, AnAggregateKeepsItsOrderAndMakesItsKeysUnique) {
  Plan plan = make_plan(graph_of(kTotals), {});
  const Step& totals = step_of<Aggregate>(plan);
  const std::vector<ColumnId> keys = totals.as<Aggregate>()->key_ids();
  EXPECT_FALSE(step_of<Read>(plan).properties.is_unique(ColumnSet(keys)));
  EXPECT_TRUE(totals.properties.is_unique(ColumnSet(keys)));
  EXPECT_EQ(column_ids(totals.properties.order.keys), keys);
}

TEST(Properties, SizesFollowFilesAndLimits) {
  Plan plan =
      make_plan(graph_of("  - {type: limit, name: last, input: s, config: {rows: 7}}\n"), {});
  const SizeEstimate read = step_of<Read>(plan).properties.size;
  EXPECT_NEAR(read.rows, 1000, 100);
  EXPECT_TRUE(read.is_reliable);
  EXPECT_EQ(step_of<Limit>(plan).properties.size.rows, 7);
}

TEST(Properties, OnlyAJoinOnUniqueKeysIsKnownNotToMultiplyRows) {
  const auto joined_to = [](const std::string& build) {
    Plan plan = make_plan(graph_of(R"(
  - {type: aggregate, name: totals, input: s, config: {group_by: [k], cxl: emit n = sum(v)}}
  - {type: combine, name: last, input: {a: s, b: )" +
                                   build + R"(},
      config: {where: a.k == b.k, match: all, cxl: emit k = b.k}}
)"),
                          {});
    return step_of<Join>(plan).properties.size.is_reliable;
  };
  EXPECT_TRUE(joined_to("totals"));
  EXPECT_FALSE(joined_to("s"));
}

TEST(Properties, RowSequenceMattersUnlessTheSinkWaivesIt) {
  Plan ordered = make_plan(graph_of(kTotals), {});
  EXPECT_EQ(step_of<Aggregate>(ordered).properties.sequence, SequenceNeed::Outputs);
  Plan any = make_plan(graph_of(kTotals, ", row_order: any"), {});
  EXPECT_EQ(step_of<Aggregate>(any).properties.sequence, SequenceNeed::Waived);
  EXPECT_EQ(step_of<Read>(any).properties.sequence, SequenceNeed::Outputs);
}

TEST(Verifier, StopsAtEachKindOfFault) {
  const Graph graph = graph_of(kTotals);
  const auto verify_after = [&](void (*damage)(Plan&)) {
    Plan plan = bind_graph(graph, {});
    damage(plan);
    verify_plan(plan, "a test");
  };
  verify_after([](Plan& /*plan*/) {});
  EXPECT_DEATH(verify_after([](Plan& plan) { step_of<Aggregate>(plan).inputs.clear(); }),
               "after a test.*lacks an input");
  EXPECT_DEATH(verify_after([](Plan& plan) {
                 step_of<Aggregate>(plan).inputs = step_of<Write>(plan).inputs;
               }),
               "reads its own output");
  EXPECT_DEATH(verify_after([](Plan& plan) { step_of<Read>(plan).as<Read>()->fields.pop_back(); }),
               "a column that it does not give");
  EXPECT_DEATH(
      verify_after([](Plan& plan) { step_of<Read>(plan).as<Read>()->declared_order.clear(); }),
      "does not get its rows in groups");
}

}  // namespace
}  // namespace headrace
