#include "cli/cluster.h"

#include <cstdlib>

#include "cli/interrupts.h"
#include "cli/job.h"
#include "cli/python.h"
#include "cluster/in_process.h"

namespace headrace::cli {
namespace {

std::uint64_t number_in(const char* variable) {
  const char* const text = std::getenv(variable);
  return text != nullptr ? std::strtoull(text, nullptr, 10) : 0;
}

}  // namespace

std::unique_ptr<ClusterClient> open_cluster(const JobArguments& job, const Graph& graph) {
  if (job.cluster) {
    return need_python("`--cluster`").open_cluster(*job.cluster, {graph, {}, catch_interrupts()});
  }
  const auto workers = static_cast<unsigned>(number_in("HEADRACE_FORCE_CLUSTER"));
  if (workers == 0) return nullptr;
  return make_in_process_cluster(
      {.workers = workers, .piece_bytes = number_in("HEADRACE_PIECE_BYTES")},
      number_in("HEADRACE_TASKS_RUN_TWICE") != 0, [bytes = encode_graph({graph})] {
        Graph copy = decode_graph(bytes).graph;
        attach_bodies(copy);
        return copy;
      });
}

}  // namespace headrace::cli
