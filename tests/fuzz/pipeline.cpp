// The pipeline loader, the planner and `explain`, on the files in data/.
#include <sys/mman.h>

#include "confinement.h"
#include "dialect/load.h"
#include "plan/explain/explain.h"
#include "plan/planner.h"
#include "storage/local_file.h"
#include "target.h"

namespace headrace::fuzz {

void try_input(std::string_view input) {
  const LocalFile in_memory(::memfd_create("pipeline", MFD_CLOEXEC), "pipeline");
  in_memory.write(input);
  const std::string path = formatted("/proc/self/fd/{}", in_memory.descriptor());
  const Confinement confinement(path);

  std::vector<Diagnostic> warnings;
  const Graph graph = load_pipeline(path, {.base_dir = DATA_DIR "/"}, warnings);
  const Plan plan = make_plan(graph, {});
  HEADRACE_CHECK(!explain_text(plan, {}).contains('\x1b'));
  HEADRACE_CHECK(!explain_json(plan, {}).empty());
}

}  // namespace headrace::fuzz
