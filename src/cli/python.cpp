#include "cli/python.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "base/diagnostic.h"
#include "cli/console.h"
#include "dialect/load.h"
#include "storage/file_system.h"
#include "storage/local_file.h"

namespace headrace::cli {
namespace {

/// Set by the binary for the Python that replaces it: its version, and a descriptor that holds a
/// piped pipeline.
constexpr const char* kVersionVariable = "_HEADRACE_HANDED_OVER";
constexpr const char* kPipelineVariable = "_HEADRACE_PIPELINE";

/// A folder that merely has the name is found too, but without an origin.
constexpr const char* kProbe =
    "import importlib.util as u, sys; s = u.find_spec('headrace'); sys.exit(not (s and s.origin))";

struct CommandLine {
  std::span<const char* const> words;
  const PythonHooks* hooks = nullptr;
  /// The version of the binary that handed over to this process, if one did.
  std::optional<std::string> handed_over_by;
  std::optional<std::string> piped_pipeline;
};

CommandLine& command_line() {
  static CommandLine the_one;
  return the_one;
}

/// Removes it too, as it is not meant for the processes that this one starts.
std::optional<std::string> take_variable(const char* name) {
  const char* const value = std::getenv(name);
  if (value == nullptr) return {};
  std::string taken = value;
  ::unsetenv(name);
  return taken;
}

/// Why `python` will not do, or nothing if it will.
std::optional<std::string> fault_of(const std::string& python) {
  pid_t child = 0;
  const int error = spawn_silent({python.c_str(), "-c", kProbe}, child);
  const std::string shown = printable(python, 1000);
  if (error != 0) return formatted("`{}` cannot be run: {}", shown, std::strerror(error));
  int status = 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (status != 0) return formatted("`{}` does not have the package `headrace`", shown);
  return {};
}

Diagnostic no_python(std::string_view needed_by) {
  return Diagnostic::error("E413", formatted("{} needs Python with Headrace's package", needed_by))
      .help("install the wheel of Headrace " HEADRACE_VERSION
            " with pip, and set HEADRACE_PYTHON to that Python if it is not first on PATH");
}

std::string find_python(std::string_view needed_by) {
  const char* const chosen = std::getenv("HEADRACE_PYTHON");
  const bool is_chosen = chosen != nullptr && *chosen != '\0';
  Diagnostic error = no_python(needed_by);
  for (const std::string& python : is_chosen ? std::vector<std::string>{chosen}
                                             : std::vector<std::string>{"python3", "python"}) {
    const std::optional<std::string> fault = fault_of(python);
    if (!fault) return python;
    error.note(is_chosen ? "HEADRACE_PYTHON: " + *fault : *fault);
  }
  error.raise();
}

[[noreturn]] void hand_over(const std::string& python) {
  const CommandLine& line = command_line();
  LocalFile pipeline;
  if (line.piped_pipeline) {
    pipeline = LocalFile(::memfd_create("pipeline", 0), "a copy of the pipeline");
    pipeline.write(*line.piped_pipeline);
    ::setenv(kPipelineVariable, std::to_string(pipeline.descriptor()).c_str(), 1);
  }
  ::setenv(kVersionVariable, HEADRACE_VERSION, 1);
  std::vector<const char*> words{python.c_str(), "-m", "headrace"};
  words.append_range(line.words.subspan(1));
  words.push_back(nullptr);
  ::execvp(python.c_str(), const_cast<char* const*>(words.data()));
  raise_io_error("run", python, errno);
}

}  // namespace

void remember_command_line(std::span<const char* const> words, const PythonHooks* hooks) {
  CommandLine& line = command_line();
  line = {words, hooks, take_variable(kVersionVariable)};
  if (const std::optional<std::string> descriptor = take_variable(kPipelineVariable)) {
    const LocalFile copy(static_cast<int>(std::strtol(descriptor->c_str(), nullptr, 10)),
                         "a copy of the pipeline");
    std::string& bytes = line.piped_pipeline.emplace(copy.size(), '\0');
    copy.read_at(0, bytes.data(), bytes.size());
  }
}

const PythonHooks& need_python(std::string_view needed_by) {
  const CommandLine& line = command_line();
  if (line.hooks == nullptr && !line.handed_over_by) hand_over(find_python(needed_by));
  if (line.hooks == nullptr) {
    no_python(needed_by).note("what was taken for Python started the binary again").raise();
  }
  if (line.handed_over_by.value_or(HEADRACE_VERSION) != HEADRACE_VERSION) {
    Diagnostic::error("E413", formatted("the binary is Headrace {}, but the Python package is {}",
                                        printable(*line.handed_over_by), HEADRACE_VERSION))
        .help("install the same version of both, or set HEADRACE_PYTHON to a Python that has it")
        .raise();
  }
  return *line.hooks;
}

std::optional<std::string> piped_pipeline(const std::string& path) {
  std::optional<std::string>& kept = command_line().piped_pipeline;
  if (kept || !is_stream(path)) return kept;
  return kept = read_pipeline_bytes(path);
}

}  // namespace headrace::cli
