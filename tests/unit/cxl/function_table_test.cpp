// The function table against itself and against the page that is made from it.
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>

#include "column/print.h"
#include "cxl/check.h"
#include "cxl/evaluate.h"
#include "cxl/function.h"
#include "storage/file_system.h"

namespace headrace::cxl {
namespace {

std::string reference_tables() {
  std::string page;
  std::string_view topic;
  for (const Function& function : all_functions()) {
    if (function.topic != topic) {
      topic = function.topic;
      page += formatted("\n## {}\n\n| Function | Gives | Example |\n|---|---|---|\n", topic);
    }
    page += formatted("| `{}` | {} | `{}` is `{}` |\n", function.signature, function.summary,
                      function.example, function.result);
  }
  return page + "\n";
}

TEST(FunctionTable, TheReferencePageIsUpToDate) {
  const std::string path = HEADRACE_SOURCE_DIR "/docs/functions.md";
  const std::string page = read_file(path);
  const std::size_t begin = page.find('\n', page.find("<!-- Generated")) + 1;
  const std::string fresh =
      page.substr(0, begin) + reference_tables() + page.substr(page.find("<!-- End"));
  if (std::getenv("HEADRACE_UPDATE_DOCS") != nullptr) std::ofstream(path) << fresh;
  EXPECT_EQ(read_file(path), fresh) << "Run again with HEADRACE_UPDATE_DOCS=1.";
}

TEST(FunctionTable, EachExampleCallsItsFunctionAndGivesItsResult) {
  for (const Function& function : all_functions()) {
    SCOPED_TRACE(function.example);
    EXPECT_EQ(find_function(function.name), &function);
    EXPECT_TRUE(function.example.contains(formatted(".{}(", function.name)));

    ColumnCatalog columns;
    const ExprPtr expr =
        check_expression({Span::of_file("example", std::string(function.example))}, {columns});
    RowFailures failures;
    const Column result = evaluate(*expr, Batch(1), failures);
    EXPECT_TRUE(failures.empty());
    EXPECT_EQ(to_json(result.value(0)), function.result);
  }
}

}  // namespace
}  // namespace headrace::cxl
