// `headrace peek`
#include "inspect/peek.h"

#include "cli/arguments.h"
#include "cli/console.h"
#include "cli/job.h"

namespace headrace::cli {
namespace {

std::string summarise(const PeekResult& result) {
  std::vector<std::string> reads;
  bool is_whole = true;
  for (const PeekResult::Source& source : result.sources) {
    reads.push_back(formatted("{} {} of `{}`", source.read_whole ? "all" : "the first",
                              counted(source.rows_read, "row"), printable(source.name)));
    is_whole = is_whole && source.read_whole;
  }
  return formatted("showing {} of {}, from {}; checked only {}, and wrote nothing",
                   result.table.rows.size(), counted(result.rows, "row"), join(reads),
                   is_whole ? "the nodes up to here" : "the rows read");
}

}  // namespace

ExitCode perform(const PeekArguments& arguments) {
  const PeekRequest request{arguments.at, arguments.rows,
                            plan_options(arguments.job, arguments.sample_rows)};
  const PeekResult result =
      peek(load_job(arguments.job, Purpose::Run), request, run_options(arguments.job));
  print_data(table_text(result.table));
  print_line(summarise(result));
  if (!result.partial_nodes.empty()) {
    print_diagnostic(Diagnostic::warning(
                         "W641", formatted("`{}` saw only the sample, so a run may give other rows",
                                           printable(join(result.partial_nodes, "`, `"))))
                         .help("`--sample N` reads N rows of each Source"));
  }
  if (result.dead_letters > 0) {
    print_diagnostic(Diagnostic::warning("W420", formatted("a run would dead-letter {} of these",
                                                           counted(result.dead_letters, "row"))));
  }
  return ExitCode::Ok;
}

}  // namespace headrace::cli
