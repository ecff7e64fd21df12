// The C++ interface, through its public header alone.
#include <gtest/gtest.h>
#include <headrace/headrace.h>
#include <sys/stat.h>

#include <fstream>
#include <optional>
#include <sstream>
#include <thread>
#include <vector>

namespace hr = headrace;

namespace {

using hr::col;
using hr::List;
using hr::Map;
using Kind = hr::Error::Kind;

std::string read_file(const std::string& path) {
  std::stringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

hr::Frame sales() {
  std::ofstream("sales.csv") << "dept,day,amount\n"
                                "art,2024-03-01,5\nart,2024-03-02,-1\ntoys,2024-03-01,0\n";
  const Map schema = {{"dept", "string"}, {"day", "date"}, {"amount", "int"}};
  return hr::scan_csv("sales.csv", {{"schema", schema}, {"sort_order", "dept"}});
}

hr::Frame numbers(int count) {
  std::ofstream file("numbers.csv");
  file << "n\n";
  for (int n = 0; n < count; ++n) file << n << '\n';
  return hr::scan_csv("numbers.csv", {{"schema", Map{{"n", "int"}}}});
}

std::vector<List> rows_of(const hr::Frame& frame) {
  const hr::Result<hr::Table> table = frame.collect();
  if (!table) return {{table.error().text}};
  std::vector<List> rows(table->size());
  for (std::size_t row = 0; row < rows.size(); ++row) rows[row] = table->row(row);
  return rows;
}

TEST(Frame, TotalsComeBackAsValues) {
  const hr::Frame totals =
      sales().group_by({"dept"}).agg({{"total", "sum(amount)"}, col("day").max(), hr::len()});
  EXPECT_EQ(totals.schema(), (std::vector<hr::Heading>{{"dept", "string"},
                                                       {"total", "nullable(int)"},
                                                       {"day", "nullable(date)"},
                                                       {"len", "int"}}));
  EXPECT_EQ(rows_of(totals), (std::vector<List>{{"art", 4, hr::Date{2024, 3, 2}, 2},
                                                {"toys", 0, hr::Date{2024, 3, 1}, 1}}));
}

TEST(Frame, ExpressionsHavePolarsRulesAndTextHasCxls) {
  const hr::Expr amount = col("amount");
  const hr::Frame computed =
      sales()
          .filter(col("dept") == "art" && !(col("day") < hr::Date{2024, 3, 2}))
          .select({{"half", amount / 2},
                   {"down", amount.floor_div(2)},
                   {"cut", "amount / 2"},
                   {"word", hr::when(amount < 0, "amount", "other")},
                   {"nothing", amount == nullptr},
                   {"exact", amount * hr::Decimal{"1.50"}}});
  EXPECT_EQ(rows_of(computed),
            (std::vector<List>{{-0.5, -1, 0, "amount", nullptr, hr::Decimal{"-1.50"}}}));
}

TEST(Frame, ExpressionsMakeListsStructsAndDates) {
  const hr::Expr amount = col("amount");
  const hr::Expr next_day = hr::make_date(2024, 3, 1) + hr::duration(amount, "6h");
  const hr::Frame computed = sales().limit(1).select(
      {{"list", hr::concat_list(amount, hr::int_ranges(0, 2), 9).list_sort(true).list_tail(3)},
       {"json", hr::make_struct(col("dept"), (amount + 1).alias("next")).json_encode()},
       {"most", hr::max_horizontal(amount, 7.5)},
       {"sum", hr::sum_horizontal(amount, 2)},
       {"word", amount.replace_strict({4, 6}, {"four", "six"}, "other")},
       {"days", hr::date_ranges(col("day"), next_day).list_len()},
       {"hash", hr::lit("abc").md5().str_head(4)}});
  EXPECT_EQ(rows_of(computed), (std::vector<List>{{List{5, 1, 0}, R"({"dept":"art","next":6})", 7.5,
                                                   7, "other", 2, "9001"}}));
}

TEST(Frame, JoinsSortsAndConcatenates) {
  const hr::Frame all = sales();
  const hr::Frame refunds = all.filter("amount < 0").select({"dept", {"refund", "amount"}});
  const hr::Frame joined = all.join(refunds, {.on = {"dept"}, .how = hr::JoinOptions::How::Left})
                               .sort({{.key = "amount", .descending = true}})
                               .drop({"dept", "day"});
  EXPECT_EQ(rows_of(joined), (std::vector<List>{{5, -1}, {0, nullptr}, {-1, -1}}));
  EXPECT_EQ(hr::concat({all, all}).count(), 6U);
  EXPECT_EQ(hr::concat({all, all}).distinct({"dept", "day"}).count(), 3U);
  EXPECT_EQ(all.route({{"paid", col("amount") > 0}}, {}).port("default").count(), 2U);
}

TEST(Frame, ACrossJoinPairsAllRowsAndTakesNoKeys) {
  using How = hr::JoinOptions::How;
  const hr::Frame two = numbers(2);
  const hr::Frame pairs = two.join(two, {.how = How::Cross, .suffix = "_2"});
  EXPECT_EQ(pairs.schema(), (std::vector<hr::Heading>{{"n", "int"}, {"n_2", "int"}}));
  EXPECT_EQ(rows_of(pairs), (std::vector<List>{{0, 0}, {0, 1}, {1, 0}, {1, 1}}));
  EXPECT_EQ(two.join(two, {.on = {"n"}, .how = How::Cross}).check().error().code, "E451");
}

TEST(Frame, AnAsOfJoinTakesTheClosestRow) {
  using Strategy = hr::AsOfOptions::Strategy;
  const hr::Frame all = numbers(6);
  const hr::Frame marks = all.filter("n == 1 or n == 5").select({{"mark", "n"}});
  const auto found = [&](hr::AsOfOptions options) {
    options.left_on = "n";
    options.right_on = "mark";
    List column;
    for (const List& row : rows_of(all.join_asof(marks, options))) column.push_back(row.back());
    return column;
  };
  EXPECT_EQ(found({}), (List{nullptr, 1, 1, 1, 1, 5}));
  EXPECT_EQ(found({.strategy = Strategy::Forward}), (List{1, 1, 5, 5, 5, 5}));
  EXPECT_EQ(found({.strategy = Strategy::Nearest}), (List{1, 1, 1, 5, 5, 5}));
  EXPECT_EQ(found({.tolerance = "2", .allow_exact_matches = false}),
            (List{nullptr, nullptr, 1, 1, nullptr, nullptr}));
}

TEST(Frame, AnAsOfJoinLooksAmongEqualKeys) {
  const hr::Frame all = sales();
  const hr::Frame paid = all.filter("amount > 0");
  const hr::Frame joined = all.join_asof(paid, {.on = "day", .by = {"dept"}, .tolerance = "1d"});
  EXPECT_EQ(rows_of(joined.drop({"day"})),
            (std::vector<List>{{"art", 5, 5}, {"art", -1, 5}, {"toys", 0, nullptr}}));
  const hr::Frame both = all.join_asof(paid, {.on = "day", .suffix = "_paid", .coalesce = false});
  EXPECT_EQ(rows_of(both.select({"day_paid"})), std::vector<List>(3, List{hr::Date{2024, 3, 1}}));
  EXPECT_EQ(all.join_asof(paid, {.by = {"dept"}}).check().error().code, "E451");
  EXPECT_EQ(all.join_asof(paid, {.on = "day", .tolerance = "1mo"}).check().error().code, "E314");
}

TEST(Frame, UniqueGivesEachValueOnceAndStandsAlone) {
  const hr::Expr depts = col("dept").unique();
  EXPECT_EQ(rows_of(sales().select({depts})), (std::vector<List>{{"art"}, {"toys"}}));
  EXPECT_EQ(sales().select({depts, "day"}).check().error().code, "E620");
}

TEST(Frame, TheFirstErrorTravelsToTheDemand) {
  const unsigned line = std::source_location::current().line() + 1;
  const hr::Frame wrong = sales().filter("amont > 0");
  const hr::Result<hr::Summary> done = wrong.select({"nothing"}).limit(1).write_csv("never.csv");
  ASSERT_FALSE(done);
  const hr::Error& error = done.error();
  EXPECT_EQ(error.text, wrong.check().error().text);
  EXPECT_EQ(std::tie(error.kind, error.code, error.step, error.place.line),
            std::tuple(Kind::Plan, "E203", "filter", line));
  EXPECT_TRUE(error.place.file.ends_with("frame_test.cpp"));
  EXPECT_FALSE(std::ifstream("never.csv"));
}

TEST(Frame, ValuesThatDoNotExistAreErrors) {
  EXPECT_EQ(sales().filter(col("day") > hr::Date{2023, 2, 29}).check().error().message,
            "there is no date 2023-2-29");
  EXPECT_FALSE(sales().select({{"x", hr::lit(hr::Decimal{"1,5"})}}).check());
  EXPECT_FALSE(sales().select({{"x", hr::Expr("alias", {})}}).check());
}

TEST(Demand, AFailedRowNamesItsStepOrBecomesADeadLetter) {
  const hr::Frame shares = sales().select({{"share", "10 / amount"}}).named("shares");
  const hr::Error error = shares.collect().error();
  EXPECT_EQ(std::tie(error.kind, error.step), std::tuple(Kind::Data, "shares"));

  std::vector<std::string> warnings;
  const hr::Result<hr::Summary> done = shares.write_csv(
      "shares.csv", {},
      {.error_handling = {{"strategy", "continue"}, {"dlq", Map{{"path", "rejected.csv"}}}},
       .on_warning = [&](const hr::Error& warning) { warnings.push_back(warning.message); }});
  EXPECT_EQ(done.value().dead_letters, 1U);
  EXPECT_EQ(read_file("shares.csv"), "share\n2\n-10\n");
  EXPECT_EQ(warnings.size(), 1U);
}

TEST(Demand, SeveralOutputsShareOneRead) {
  const hr::Frame all = sales();
  const auto done =
      hr::run({all.sink("all.ndjson"), all.select({col("amount").sum()}).sink("sum.csv")});
  EXPECT_EQ(done.value().rows_read, 3U);
  EXPECT_EQ(read_file("sum.csv"), "amount\n4\n");
}

TEST(Demand, ItStopsWhenAsked) {
  // Nothing ever writes to the pipe, so only stopping ends the run.
  ASSERT_EQ(::mkfifo("silent.csv", 0600), 0);
  const auto done = hr::scan_csv("silent.csv", {{"schema", Map{{"n", "int"}}}})
                        .write_csv("stopped.csv", {}, {.should_stop = [] { return true; }});
  EXPECT_EQ(done.error().kind, Kind::Interrupted);
  EXPECT_FALSE(std::ifstream("stopped.csv"));
}

TEST(Frame, WindowsAndTotalsOfEachKind) {
  const hr::Expr n = col("n");
  const hr::Expr sums = n.rolling("sum", {{"unit", "rows"}, {"preceding", 1}});
  EXPECT_EQ(rows_of(numbers(3).select(
                {sums.alias("a"), n.shift(1, 9).alias("b"), n.rank("min", true).alias("c")})),
            (std::vector<List>{{0, 9, 3}, {1, 0, 2}, {3, 1, 1}}));
  EXPECT_EQ(rows_of(numbers(5).select({n.quantile(0.5).alias("a"), n.filter(n < 3).sum().alias("b"),
                                       n.max_by(0 - n).alias("c")})),
            (std::vector<List>{{2.0, 3, 0}}));
}

TEST(Frame, RowsChangeTheirShape) {
  const hr::Frame wide = sales().pivot(
      {.on = "dept", .on_columns = {"art", "toys"}, .index = {"day"}, .aggregate_function = "sum"});
  EXPECT_EQ(rows_of(wide.unpivot({.on = {"art", "toys"}}).slice(1, 2)),
            (std::vector<List>{{"art", -1}, {"toys", 0}}));
  EXPECT_EQ(rows_of(sales().distinct({"dept"}, hr::Keep::Last).select({"amount"})),
            (std::vector<List>{{-1}, {0}}));
  EXPECT_EQ(sales().group_by({"dept"}).head(1).count(), 2U);
  EXPECT_EQ(sales().except(sales().limit(1)).count(), 2U);
}

TEST(Frame, AQueryReadsFramesAndParameters) {
  const hr::Frame lists = hr::sql("SELECT [amount, $more] AS n FROM t WHERE dept = 'toys'",
                                  {{"t", sales()}}, {{"more", 7}});
  EXPECT_EQ(rows_of(lists.explode({"n"})), (std::vector<List>{{0}, {7}}));
  EXPECT_EQ(hr::sql("SELECT nope").collect().error().kind, Kind::Plan);
}

TEST(Demand, BatchesComeInSequenceAndMayBeLeft) {
  constexpr int kRows = 200'000;
  const hr::Frame frame = numbers(kRows);
  hr::BatchReader reader = frame.iter_batches({.threads = 3}).value();
  std::size_t rows = 0;
  int batches = 0;
  while (const std::optional<hr::Table> batch = reader.next().value()) {
    EXPECT_EQ(batch->at(0, 0), hr::Value(rows));
    rows += batch->size();
    ++batches;
  }
  EXPECT_EQ(rows, kRows);
  EXPECT_GT(batches, 3);
  EXPECT_TRUE(frame.iter_batches({.threads = 3}).value().next().value());
}

TEST(Demand, ThreadsShareAFrame) {
  const hr::Frame frame = numbers(1000);
  std::vector<std::uint64_t> counts(4);
  std::vector<std::jthread> threads;
  threads.reserve(counts.size());
  for (std::size_t i = 0; i < counts.size(); ++i) {
    threads.emplace_back([&, i] { counts[i] = frame.filter(col("n") < i).count().value(); });
  }
  threads.clear();
  EXPECT_EQ(counts, (std::vector<std::uint64_t>{0, 1, 2, 3}));
}

TEST(Pipeline, ItsYamlLoadsAsTheSameJob) {
  const hr::Pipeline output = sales().filter(col("dept") != "${HOME}").sink("kept.csv");
  std::ofstream("job.yaml") << output.to_yaml().value();
  const hr::Pipeline loaded = hr::load("job.yaml");
  EXPECT_EQ(loaded.explain({.format = "json"}).value(), output.explain({.format = "json"}).value());
  EXPECT_EQ(loaded.frame("filter").count(), 3U);
  EXPECT_EQ(hr::load("none.yaml").run().error().kind, Kind::File);
}

}  // namespace
