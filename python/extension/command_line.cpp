// `python -m headrace`
#include "cli/command_line.h"

#include <vector>

#include "base/strings.h"
#include "bindings.h"
#include "cli/python.h"
#include "cluster.h"
#include "python_body.h"

namespace headrace::python {
namespace {

std::unique_ptr<ClusterClient> open_cluster(const std::string& address, const ClusterJob& job) {
  const nb::gil_scoped_acquire gil;
  return dask_cluster(nb::str(printable(address, 1000).c_str()), /*owns_process=*/true)(job);
}

int run_command_line(const nb::list& arguments) {
  std::vector<const char*> words{"headrace"};
  for (const nb::handle word : arguments) words.push_back(nb::cast<nb::bytes>(word).c_str());
  const cli::PythonHooks hooks{.find_body = named_python_body, .open_cluster = open_cluster};
  const nb::gil_scoped_release released;
  return cli::run_command_line(static_cast<int>(words.size()), words.data(), &hooks);
}

}  // namespace

void bind_command_line(nb::module_& module) { module.def("run_command_line", run_command_line); }

}  // namespace headrace::python
