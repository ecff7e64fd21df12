#include "cli/cluster.h"

#include <cstdlib>

#include "cli/interrupts.h"
#include "cli/job.h"
#include "cli/python.h"
#include "cluster/graph_bytes.h"
#include "cluster/in_process.h"

namespace headrace::cli {
namespace {

std::uint64_t number_in(const char* variable) {
  const char* const text = std::getenv(variable);
  return text != nullptr ? std::strtoull(text, nullptr, 10) : 0;
}

class ForcedCluster final : public ClusterClient {
 public:
  ForcedCluster(unsigned workers, const Graph& graph)
      : workers_(workers),
        runner_(make_in_process_runner(workers, number_in("HEADRACE_TASKS_RUN_TWICE") != 0,
                                       [bytes = cluster::encode_graph({graph})] {
                                         Graph copy = cluster::decode_graph(bytes).graph;
                                         attach_bodies(copy);
                                         return copy;
                                       })) {}

  ClusterOptions options() override {
    return {.workers = workers_, .piece_bytes = number_in("HEADRACE_PIECE_BYTES")};
  }
  std::vector<std::string> start(const std::string& job) override { return runner_->start(job); }
  void submit(std::vector<std::string> tasks) override { runner_->submit(std::move(tasks)); }
  std::vector<Finished> wait() override { return runner_->wait(); }
  void cancel() override { runner_->cancel(); }

 private:
  unsigned workers_;
  std::unique_ptr<TaskRunner> runner_;
};

}  // namespace

std::unique_ptr<ClusterClient> open_cluster(const JobArguments& job, const Graph& graph) {
  if (job.cluster) {
    return need_python("`--cluster`").open_cluster(*job.cluster, {graph, {}, catch_interrupts()});
  }
  const auto workers = static_cast<unsigned>(number_in("HEADRACE_FORCE_CLUSTER"));
  if (workers == 0) return nullptr;
  return std::make_unique<ForcedCluster>(workers, graph);
}

}  // namespace headrace::cli
