// `headrace init`
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "base/file.h"
#include "base/paths.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/starter_pipeline.h"
#include "exec/default_resources.h"
#include "format/encoding.h"
#include "format/pipe.h"

namespace headrace::cli {
namespace {

/// A pipe's bytes in a file without a name, which can be read again.
File copy_of(const std::string& pipe_path) {
  std::string name = path_in(default_spill_dir(), "headrace-XXXXXX");
  const int descriptor = ::mkstemp(name.data());
  if (descriptor < 0) raise_io_error("create", name, errno);
  std::remove(name.c_str());
  File copy(descriptor, name);
  const File pipe = open_input(pipe_path);
  std::string block(std::size_t{1} << 16, '\0');
  while (const std::size_t size = read_patiently(pipe, block.data(), block.size(), {})) {
    copy.write({block.data(), size});
  }
  return copy;
}

void check_is_file(const std::string& path) {
  struct stat facts{};
  const bool exists = ::stat(path.c_str(), &facts) == 0;
  if (!exists && errno != ENOENT) raise_io_error("read", path, errno);
  if (!exists)
    Diagnostic::error("E216", formatted("there is no file `{}`", printable(path))).raise();
  if (S_ISDIR(facts.st_mode)) {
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
}

}  // namespace

ExitCode perform(const InitArguments& arguments) {
  const std::string path(arguments.file == "-" ? kStandardInput : arguments.file);
  refuse_url(path);
  check_is_file(path);
  const bool is_pipe = is_stream(path);
  const File file = is_pipe ? copy_of(path) : File::open_for_reading(path);
  const InputFile input{is_pipe ? formatted("/proc/self/fd/{}", file.descriptor()) : path,
                        arguments.file, file.size()};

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
