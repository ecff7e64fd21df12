// The binary never links Python. For a job that needs it, it becomes `python -m headrace`, which
// runs this same command line with the hooks below.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace headrace {
class FunctionBody;
class ClusterClient;
struct ClusterJob;
struct FunctionSpec;
}  // namespace headrace

namespace headrace::cli {

/// Called without the GIL. They raise an Error if they fail.
struct PythonHooks {
  /// The body that a `function` node names as `module:function`. A run imports it as it starts.
  std::function<std::shared_ptr<const FunctionBody>(const FunctionSpec& spec,
                                                    const std::string& base_dir)>
      find_body;
  std::function<std::unique_ptr<ClusterClient>(const std::string& address, const ClusterJob& job)>
      open_cluster;
};

/// Call it once, before the rest. Both arguments must outlast the command.
void remember_command_line(std::span<const char* const> words, const PythonHooks* hooks);

/// Under Python, the hooks. Otherwise the command starts again under Python and this never returns,
/// so call it before anything is printed or planned. Raises if no Python has the package.
/// `needed_by` starts that message, as in "`--cluster`".
const PythonHooks& need_python(std::string_view needed_by);

/// The bytes of a pipeline file that can be read only once, such as `/dev/stdin`, which are kept
/// for Python. Nothing for an ordinary file.
std::optional<std::string> piped_pipeline(const std::string& path);

}  // namespace headrace::cli
