// Function steps, with bodies that work on the engine's own columns.
#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iterator>
#include <stdexcept>

#include "exec/execute.h"
#include "plan/function_body.h"
#include "plan/graph.h"
#include "plan/planner.h"

namespace headrace {
namespace {

using Reads = std::span<const Column>;
using Results = std::vector<Column>;

/// Counts what it is handed.
struct Body final : FunctionBody {
  std::function<Results(Reads)> compute;
  mutable std::atomic<std::size_t> rows_seen = 0;
  mutable std::atomic<std::size_t> fields_seen = 0;

  struct Running final : RunningBody {
    explicit Running(const Body& of) : body(of) {}
    BodyResult call(const BodyInput& input) override {
      body.rows_seen += input.rows;
      body.fields_seen = input.columns.size();
      return {body.compute(input.columns)};
    }
    const Body& body;
  };

  std::unique_ptr<RunningBody> start(const BodySetting& /*setting*/) const override {
    return std::make_unique<Running>(*this);
  }
};

Column doubled(const Column& numbers) {
  Column result = Column::allocate(Kind::Int, numbers.size());
  for (std::size_t row = 0; row < numbers.size(); ++row) {
    result.mutable_values<std::int64_t>()[row] = 2 * numbers.values<std::int64_t>()[row];
  }
  return result;
}

Name name(std::string text) { return {std::move(text), {}}; }
ColumnSpec column(std::string text, Kind kind) { return {name(std::move(text)), {kind}}; }

/// A Source of `k`, `n` and `note`, sorted by `k`; the function; a filter; a Sink of `k` and
/// `twice`.
class FunctionStep : public testing::Test {
 protected:
  void SetUp() override {
    folder_ = testing::TempDir() + "function-XXXXXX";
    ASSERT_NE(mkdtemp(folder_.data()), nullptr);
    std::ofstream(folder_ + "/in.csv") << "k,n,note\na,1,x\nb,2,y\nb,3,z\nc,4,w\n";
  }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  FunctionSpec declared(bool pure) {
    body_->compute = [](Reads reads) { return Results{doubled(reads[0])}; };
    return {.body = body_,
            .reads = {{name("n")}},
            .writes = {column("twice", Kind::Int)},
            .pure = pure};
  }

  FunctionSpec opaque() {
    body_->compute = [](Reads reads) { return Results{reads[0], doubled(reads[1])}; };
    return {.body = body_, .writes = {column("k", Kind::String), column("twice", Kind::Int)}};
  }

  Plan plan_of(FunctionSpec function, const std::string& condition = "k == \"b\"") const {
    SourceSpec source{.sort_order = {{name("k")}}};
    source.files.patterns = {name("in.csv")};
    source.read.columns = {column("k", Kind::String), column("n", Kind::Int),
                           column("note", Kind::String)};
    SinkSpec sink{.path = name("out.csv"), .include_unmapped = false};
    sink.mapping = {{name("k"), name("k")}, {name("twice"), name("twice")}};

    Graph graph{.settings = {.base_dir = folder_}};
    graph.nodes.push_back({name("in"), {}, std::move(source)});
    graph.nodes.push_back({name("body"), {name("in")}, std::move(function)});
    graph.nodes.push_back({name("kept"),
                           {name("body")},
                           TransformSpec{.cxl = {Span::of_file("cxl", "filter " + condition)}}});
    graph.nodes.push_back({name("out"), {name("kept")}, std::move(sink)});
    return make_plan(graph, {});
  }

  std::string output_of(const Plan& plan) const {
    execute(plan, {.threads = 3, .batch_rows = 2});
    std::ifstream file(folder_ + "/out.csv");
    return {std::istreambuf_iterator(file), {}};
  }

  std::string failure_of(std::function<Results(Reads)> compute) {
    const Plan plan = plan_of(declared(true), "n == 1");
    body_->compute = std::move(compute);
    try {
      return "it gave " + output_of(plan);
    } catch (const Error& error) {
      EXPECT_EQ(error.diagnostic().exit_code, ExitCode::Data);
      EXPECT_FALSE(std::filesystem::exists(folder_ + "/out.csv"));
      return error.diagnostic().message;
    }
  }

  const Body& body() const { return *body_; }

 private:
  std::string folder_;
  std::shared_ptr<Body> body_ = std::make_shared<Body>();
};

testing::AssertionResult says(const Plan& plan, std::string_view rule, bool applied,
                              std::string_view reason, std::string_view advice = {}) {
  testing::AssertionResult failure = testing::AssertionFailure();
  for (const RewriteNote& note : plan.rewrites) {
    if (note.rule == rule && note.applied == applied && note.why.contains(reason) &&
        note.advice.contains(advice)) {
      return testing::AssertionSuccess();
    }
    failure << note.rule << ": " << note.why << "\n";
  }
  return failure;
}

constexpr std::string_view kRowsOfB = "k,twice\nb,4\nb,6\n";

TEST_F(FunctionStep, OpaqueBodySeesEveryRowAndField) {
  FunctionSpec function = opaque();
  function.pure = true;
  const Plan plan = plan_of(std::move(function));
  EXPECT_EQ(output_of(plan), kRowsOfB);
  EXPECT_EQ(body().rows_seen, 4U);
  EXPECT_EQ(body().fields_seen, 3U);
  EXPECT_TRUE(says(plan, "filter_past_function", false, "called but not read", "declare"));
  EXPECT_TRUE(says(plan, "narrow_read", false, "whole records are read", "declare"));
  EXPECT_TRUE(plan.nodes[1].order.keys.empty());
}

TEST_F(FunctionStep, PureBodySeesOnlyItsFieldsAndTheRowsThatPass) {
  const Plan plan = plan_of(declared(true));
  EXPECT_EQ(output_of(plan), kRowsOfB);
  EXPECT_EQ(body().rows_seen, 2U);
  EXPECT_EQ(body().fields_seen, 1U);
  EXPECT_TRUE(says(plan, "filter_past_function", true, "moves ahead of `body`"));
  EXPECT_TRUE(says(plan, "narrow_read", true, "nothing uses note"));
  EXPECT_EQ(plan.nodes[1].order.keys.size(), 1U);
}

TEST_F(FunctionStep, ImpureBodySeesEveryRow) {
  const Plan plan = plan_of(declared(false));
  EXPECT_EQ(output_of(plan), kRowsOfB);
  EXPECT_EQ(body().rows_seen, 4U);
  EXPECT_TRUE(says(plan, "filter_past_function", false, "seeing every row", "`pure`"));
}

TEST_F(FunctionStep, FilterOnItsResultStays) {
  const Plan plan = plan_of(declared(true), "twice > 6");
  EXPECT_EQ(output_of(plan), "k,twice\nc,8\n");
  EXPECT_TRUE(says(plan, "filter_past_function", false, "a value that the body computes"));
}

TEST_F(FunctionStep, WritingASortFieldDropsTheOrder) {
  FunctionSpec function = declared(true);
  function.writes.push_back(column("k", Kind::String));
  EXPECT_TRUE(plan_of(std::move(function)).nodes[1].order.keys.empty());
}

TEST_F(FunctionStep, WrongResultsAreErrors) {
  const std::string failed = "the body of `body` failed: ";
  EXPECT_EQ(failure_of([](Reads) { return Results{}; }),
            failed + "it gave 0 columns, but declares 1");
  EXPECT_EQ(failure_of([](Reads) { return Results{Column::nulls(Kind::Int, 3)}; }),
            failed + "its result has the wrong length: 3 values of `twice` for 1 row");
  EXPECT_EQ(failure_of([](Reads) { return Results{Column::constant(Kind::Bool, Value(true), 1)}; }),
            failed + "its result has the wrong type: it gave `twice` as bool, but declares int");
  EXPECT_EQ(failure_of([](Reads) { return Results{Column::nulls(Kind::Int, 1)}; }),
            "`body` failed on row 1 of in.csv, field `twice`: in the body's result, there is no "
            "value, and int is not nullable");
  EXPECT_EQ(failure_of([](Reads) -> Results { throw std::runtime_error("no model"); }),
            failed + "no model");
}

}  // namespace
}  // namespace headrace
