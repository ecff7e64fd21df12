#include "cluster/in_process.h"

#include <deque>

namespace headrace {
namespace {

class InProcessCluster final : public ClusterClient {
 public:
  InProcessCluster(const ClusterOptions& options, bool runs_twice, ClusterWorker::Loader load)
      : options_(options), runs_twice_(runs_twice), load_(std::move(load)) {}

  ClusterOptions options() override { return options_; }

  std::vector<std::string> start(const std::string& job) override {
    std::vector<std::string> checks;
    checks.reserve(options_.workers);
    for (std::size_t i = 0; i < options_.workers; ++i) {
      checks.push_back(
          workers_.emplace_back(job, "in-process-" + std::to_string(i), load_).check());
    }
    return checks;
  }

  void submit(std::vector<std::string> tasks) override { tasks_ = std::move(tasks); }

  std::vector<Finished> wait() override {
    const std::size_t index = tasks_.size() - 1;
    std::string result = workers_[index % options_.workers].run(tasks_.back());
    if (runs_twice_) workers_[(index + 1) % options_.workers].run(tasks_.back());
    tasks_.pop_back();
    return {{index, std::move(result)}};
  }

  void cancel() override { tasks_.clear(); }

 private:
  ClusterOptions options_;
  bool runs_twice_;
  ClusterWorker::Loader load_;
  std::deque<ClusterWorker> workers_;
  std::vector<std::string> tasks_;
};

}  // namespace

std::unique_ptr<ClusterClient> make_in_process_cluster(const ClusterOptions& options,
                                                       bool runs_twice,
                                                       ClusterWorker::Loader load) {
  return std::make_unique<InProcessCluster>(options, runs_twice, std::move(load));
}

}  // namespace headrace
