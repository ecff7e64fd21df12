#include "cli/forced_cluster.h"

#include <cstdlib>

#include "cli/job.h"
#include "cluster/in_process.h"

namespace headrace::cli {
namespace {

std::uint64_t number_in(const char* variable) {
  const char* const text = std::getenv(variable);
  return text != nullptr ? std::strtoull(text, nullptr, 10) : 0;
}

}  // namespace

std::optional<ForcedCluster> forced_cluster(const JobArguments& job) {
  const auto workers = static_cast<unsigned>(number_in("HEADRACE_FORCE_CLUSTER"));
  if (workers == 0) return std::nullopt;
  const auto load = [&job] {
    std::vector<Diagnostic> warnings;
    Graph graph = load_pipeline(job.pipeline, load_options(job), warnings);
    attach_bodies(graph);
    return graph;
  };
  return ForcedCluster{
      {.workers = workers, .piece_bytes = number_in("HEADRACE_PIECE_BYTES")},
      make_in_process_runner(workers, number_in("HEADRACE_TASKS_RUN_TWICE") != 0, load)};
}

}  // namespace headrace::cli
