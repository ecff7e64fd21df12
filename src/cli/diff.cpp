// `headrace diff`
#include "inspect/diff/diff.h"

#include "cli/arguments.h"
#include "cli/console.h"
#include "cli/job.h"

namespace headrace::cli {

ExitCode perform(const DiffArguments& arguments) {
  const DiffRequest& request = arguments.request;
  const DiffResult result = diff(request, run_options(arguments.tuning));
  if (!arguments.tuning.quiet) {
    const SideNames names = {printable(request.paths[0]), printable(request.paths[1])};
    print_data(describe_differences(result, names));
    print_line(verdict(request, result, names));
  }
  if (result.equal()) return ExitCode::Ok;
  if (result.crowded && !result.differences.empty()) {
    print_diagnostic(
        Diagnostic::warning("W450",
                            "thousands of rows are within the tolerance of each other, so not "
                            "every pairing was tried")
            .help("lower `--tolerance`, or sort both files and use `--equal ordered`"));
  }
  return ExitCode::Invalid;
}

}  // namespace headrace::cli
