#include <csignal>
#include <cstdio>
#include <exception>
#include <new>

#include "cli/commands.h"
#include "cli/console.h"

namespace headrace::cli {
namespace {

ExitCode perform(const PrintArguments& arguments) {
  print_data(arguments.text);
  return ExitCode::Ok;
}

ExitCode perform_command_line(int count, const char* const* words) {
  try {
    return std::visit([](const auto& arguments) { return perform(arguments); },
                      parse_command_line(count, words));
  } catch (const Error& error) {
    if (error.diagnostic().exit_code != ExitCode::Ok) print_diagnostic(error.diagnostic());
    return error.diagnostic().exit_code;
  }
}

}  // namespace
}  // namespace headrace::cli

int main(int count, char** words) {
  // A closed pipe or a file size limit must fail the write, so that staged files are removed.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return static_cast<int>(headrace::cli::perform_command_line(count, words));
  } catch (const std::bad_alloc&) {
    std::fputs(
        "error: the system has no more memory to give\n"
        "  help: lower `--memory-limit` or `--threads`, so that the run spills to disk sooner\n",
        stderr);
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "error: the command could not finish: %s\n", failure.what());
  }
  return static_cast<int>(headrace::ExitCode::Invalid);
}
