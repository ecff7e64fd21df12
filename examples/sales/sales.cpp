// The job of pipeline.yaml, in C++. Run it in this folder. It prints its plan, as `text` or `json`,
// and runs.
#include <headrace/headrace.h>

#include <cstdio>

namespace hr = headrace;

int main(int argc, char** argv) {
  const hr::Map schema = {{"department", "string"},
                          {"day", "date"},
                          {"product", "string"},
                          {"quantity", "int"},
                          {"unit_price", hr::Map{{"type", "decimal"}, {"scale", 2}}},
                          {"status", "string"}};
  const hr::Frame sales =
      hr::scan_csv("data/sales.csv",
                   {{"schema", schema}, {"sort_order", hr::List{"department", "day"}}})
          .named("sales");

  const char* const statements = R"(
      filter status == "paid"
      emit amount = unit_price * quantity
  )";
  const hr::Frame paid = sales.transform({{"cxl", statements}}).named("paid");

  const hr::Frame totals = paid.group_by({"department"}, {{"strategy", "streaming"}})
                               .agg({{"orders", hr::len()},
                                     {"revenue", hr::col("amount").sum()},
                                     {"last_sale", hr::col("day").max()}})
                               .named("totals");

  const hr::Pipeline report = totals.sink("out/totals.csv").named("report");
  if (const auto plan = report.explain({.format = argc > 1 ? argv[1] : "text"})) {
    std::puts(plan->c_str());
  }
  const hr::Result<hr::Summary> done = report.run();
  if (!done) std::fprintf(stderr, "%s\n", done.error().text.c_str());
  return done ? 0 : 1;
}
