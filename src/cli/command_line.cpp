#include "cli/command_line.h"

#include <algorithm>
#include <csignal>
#include <exception>

#include "cli/arguments.h"
#include "cli/console.h"
#include "cli/python.h"
#include "plan/function_body.h"

namespace headrace::cli {
namespace {

ExitCode perform(const PrintArguments& arguments) {
  print_data(arguments.text);
  return ExitCode::Ok;
}

/// The traceback of the function body that caused the error, if one did.
void print_cause(const Error& error) {
  try {
    std::rethrow_if_nested(error);
  } catch (const BodyError&) {
    return;
  } catch (const std::exception& cause) {
    for (std::string_view left = cause.what(); !left.empty();) {
      const std::string_view line = left.substr(0, left.find('\n'));
      print_line(printable(line, 2000));
      left.remove_prefix(std::min(left.size(), line.size() + 1));
    }
  }
}

ExitCode perform_command_line(int count, const char* const* words, const PythonHooks* python) {
  try {
    remember_command_line({words, words + count}, python);
    return std::visit([](const auto& arguments) { return perform(arguments); },
                      parse_command_line(count, words));
  } catch (const Error& error) {
    if (error.diagnostic().exit_code != ExitCode::Ok) print_diagnostic(error.diagnostic());
    print_cause(error);
    return error.diagnostic().exit_code;
  }
}

}  // namespace

int run_command_line(int count, const char* const* words, const PythonHooks* python) {
  // A closed pipe or a file size limit must fail the write, so that staged files are removed.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return static_cast<int>(perform_command_line(count, words, python));
  } catch (const std::exception&) {
    print_diagnostic(current_diagnostic());
  }
  return static_cast<int>(ExitCode::Invalid);
}

}  // namespace headrace::cli
