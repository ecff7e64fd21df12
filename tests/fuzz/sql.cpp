// SQL: parses the input, binds it to the table `t` and to the files in data/, and plans it.
#include "confinement.h"
#include "dialect/load.h"
#include "plan/explain/explain.h"
#include "plan/planner.h"
#include "target.h"

namespace headrace::fuzz {
namespace {

/// It ends with the parenthesis that holds the input.
constexpr std::string_view kTable = R"(WITH t(i, f, m, s, b, d, ts, xs, st) AS (VALUES
  (1, 2e0, 1.5, 'a', true, '2024-01-31'::DATE, NULL::TIMESTAMP, [1], {a: 1}),
  (NULL, 0e0, 2.5, NULL, NULL, NULL, NULL, NULL, NULL)) ()";

}  // namespace

void try_input(std::string_view input) {
  const Confinement confinement;
  const LoadOptions options{.base_dir = DATA_DIR "/",
                            .contents = formatted("{}{}\n)", kTable, input),
                            .query = {.is_query = true}};
  std::vector<Diagnostic> warnings;
  const Graph graph = load_pipeline("input", options, warnings);
  HEADRACE_CHECK(!explain_text(make_plan(graph, {}), {}).contains('\x1b'));
}

}  // namespace headrace::fuzz
