// `headrace init`

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/starter_pipeline.h"
#include "exec/default_resources.h"
#include "exec/spill/spill_file.h"
#include "format/encoding.h"
#include "storage/input_file.h"

namespace headrace::cli {
namespace {

FileStatus status_of_file(const std::string& path) {
  const StatusOrError status = file_status(path);
  if (!status && status.error() == std::errc::no_such_file_or_directory)
    Diagnostic::error("E216", formatted("there is no file `{}`", printable(path))).raise();
  if (!status) raise_io_error("read", path, status.error().value());
  if (status->kind == FileStatus::Kind::Folder) {
    Diagnostic::error("E450", formatted("`{}` is a folder", printable(path)))
        .help("name one of its files, then put a `glob` in place of the pipeline's `path`")
        .raise();
  }
  if (!is_utf8(path)) {
    Diagnostic::error("E450",
                      formatted("a pipeline cannot name `{}`: it is not UTF-8", printable(path)))
        .help("rename the file")
        .raise();
  }
  return *status;
}

}  // namespace

ExitCode perform(const InitArguments& arguments) {
  const std::string path(arguments.file == "-" ? kStandardInput : arguments.file);
  refuse_url(path);
  InputFile input{path, arguments.file, status_of_file(path).size};
  if (is_stream(path)) {
    input.copy = SpillSpace(default_spill_dir()).spool({}, *open_input(input), {});
    input.size = input.copy->size();
  }

  const infer::Inference found =
      infer::infer_reading(input, arguments.sample_rows.value_or(infer::kAllRows));
  print_data(starter_pipeline(arguments.file, found));
  if (!found.options.encoding.empty()) {
    print_diagnostic(Diagnostic::warning(
                         "W520", formatted("{} is not UTF-8, and its encoding is guessed to be {}",
                                           printable(arguments.file), found.options.encoding))
                         .note("a line then reads: " + found.encoding_example)
                         .help("if that is wrong, change the pipeline's `encoding`"));
  }
  if (found.trial.failed_rows > 0) {
    print_diagnostic(Diagnostic::warning("W451", formatted("{} of {} cannot be read",
                                                           counted(found.trial.failed_rows, "row"),
                                                           printable(arguments.file)))
                         .note("the first is " + found.trial.first_failure)
                         .help("the pipeline sets them aside as dead letters"));
  }
  return ExitCode::Ok;
}

}  // namespace headrace::cli
