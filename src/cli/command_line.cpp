#include "cli/command_line.h"

#include <algorithm>
#include <csignal>
#include <exception>

#include "base/strings.h"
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

bool runs_query(const Command& command) {
  return std::visit(
      [](const auto& arguments) {
        if constexpr (requires { arguments.job; }) {
          return arguments.job.query.is_query ||
                 lower_case(arguments.job.pipeline).ends_with(".sql");
        }
        return false;
      },
      command);
}

/// A query that is a whole job has no YAML to put a setting in.
Diagnostic worded_for_query(Diagnostic fault) {
  for (std::string& help : fault.helps) {
    if (help.starts_with("to set such rows aside"))
      help = "to set such rows aside and go on, give `headrace sql` both `-o` and `--dead-letters`";
  }
  if (fault.code == "E126") {
    fault.helps.insert(
        fault.helps.begin(),
        "a Source's options and types go in FROM, as in `read_csv('in.csv', null_values = '?', "
        "schema_overrides = {zip: 'string'})`");
  }
  return fault;
}

ExitCode perform_command_line(int count, const char* const* words, const PythonHooks* python) {
  bool is_query = false;
  try {
    remember_command_line({words, words + count}, python);
    const Command command = parse_command_line(count, words);
    is_query = runs_query(command);
    return std::visit([](const auto& arguments) { return perform(arguments); }, command);
  } catch (const Error& error) {
    const Diagnostic& fault = error.diagnostic();
    if (fault.exit_code != ExitCode::Ok)
      print_diagnostic(is_query ? worded_for_query(fault) : fault);
    print_cause(error);
    return fault.exit_code;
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
