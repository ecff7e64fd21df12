// `headrace sql`: a query as a job of its own.

#include "base/strings.h"
#include "cli/console.h"
#include "cli/job.h"
#include "inspect/peek.h"

namespace headrace::cli {

ExitCode perform(const SqlArguments& arguments) {
  RunOptions options = run_options(arguments.job);
  options.interrupted = &catch_interrupts();
  const PeekRequest request{.at = "query",
                            .rows = arguments.rows,
                            .planning = plan_options(arguments.job, {}),
                            .reads_all = true};
  const PeekResult result = peek(load_job(arguments.job, Purpose::Run), request, options);
  print_data(table_text(result.table));
  if (result.rows > result.table.rows.size()) {
    print_line(formatted("showing {} of {}; `-n` shows more, and `-o FILE` or `-o -` writes all",
                         result.table.rows.size(), counted(result.rows, "row")));
  } else if (!arguments.job.quiet) {
    print_line(counted(result.rows, "row"));
  }
  return ExitCode::Ok;
}

}  // namespace headrace::cli
