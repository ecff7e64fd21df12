#include "cluster.h"

#include <nanobind/stl/optional.h>

#include <cstdlib>

#include "api/planned_job.h"
#include "exec/thread_pool.h"
#include "held.h"
#include "plan/graph.h"
#include "python_body.h"
#include "storage/resources.h"

namespace headrace::python {
namespace {

nb::bytes to_bytes(std::string_view text) { return nb::bytes(text.data(), text.size()); }

std::string from_bytes(nb::handle object) {
  const auto bytes = nb::cast<nb::bytes>(object);
  return {bytes.c_str(), bytes.size()};
}

/// Runs `work` with the GIL, and turns Python's exceptions into the engine's.
template <class Work>
auto in_runner(const Work& work) {
  constexpr std::size_t kLongest = 1000;
  const nb::gil_scoped_acquire gil;
  try {
    return work();
  } catch (const nb::python_error& raised) {
    const nb::object parts =
        nb::module_::import_("headrace._cluster.failure").attr("parts_of")(raised.value());
    const auto exit_code = static_cast<ExitCode>(nb::cast<int>(parts[3]));
    if (exit_code == ExitCode::Interrupted) raise_interrupted();
    Diagnostic error = Diagnostic::error(exit_code == ExitCode::Io ? "E391" : "E450",
                                         printable(text_of(parts[0]), kLongest));
    for (const nb::handle note : parts[1]) error.note(printable(text_of(note), kLongest));
    if (std::string help = text_of(parts[2]); !help.empty()) error.help(std::move(help));
    error.exits(exit_code).raise();
  }
}

/// A `headrace._cluster.runner.Runner` for the job.
nb::object make_runner(const nb::object& cluster, const ClusterJob& job, bool owns_process) {
  Graph graph = job.graph;
  nb::dict bodies;
  for (const auto& [name, spec] : function_nodes(graph)) {
    if (spec->body) bodies[to_bytes(name)] = python_object_of(*spec->body);
  }
  const nb::object is_interrupted =
      nb::cpp_function([&flag = job.interrupted] { return flag.load(); });
  return nb::module_::import_("headrace._cluster.runner")
      .attr("Runner")(cluster, to_bytes(encode_graph({std::move(graph), job.rows})), bodies,
                      is_interrupted, owns_process);
}

class DaskClient final : public ClusterClient {
 public:
  explicit DaskClient(Held runner) : runner_(std::move(runner)) {}
  DaskClient(const DaskClient&) = delete;

  ~DaskClient() override {
    const nb::gil_scoped_acquire gil;
    try {
      runner_->attr("close")();
    } catch (nb::python_error& error) {
      error.discard_as_unraisable(*runner_);
    }
  }

  ClusterOptions options() override {
    const char* const piece_bytes = std::getenv("HEADRACE_PIECE_BYTES");
    return in_runner([&] {
      const nb::object size = runner_->attr("size")();
      return ClusterOptions{nb::cast<unsigned>(size[0]), nb::cast<unsigned>(size[1]),
                            piece_bytes != nullptr ? std::strtoull(piece_bytes, nullptr, 10) : 0,
                            nb::cast<std::optional<std::uint64_t>>(size[2])};
    });
  }

  std::vector<std::string> start(const std::string& job) override {
    return in_runner([&] {
      std::vector<std::string> verdicts;
      const nb::object answers = runner_->attr("start")(to_bytes(job));
      for (const nb::handle verdict : answers) verdicts.push_back(from_bytes(verdict));
      return verdicts;
    });
  }

  void submit(std::vector<std::string> tasks) override {
    in_runner([&] {
      nb::list all;
      for (const std::string& task : tasks) all.append(to_bytes(task));
      runner_->attr("submit")(all);
    });
  }

  std::vector<Finished> wait() override {
    return in_runner([&] {
      std::vector<Finished> finished;
      const nb::object results = runner_->attr("wait")();
      for (const nb::handle each : results) {
        finished.push_back({nb::cast<std::size_t>(each[0]), from_bytes(each[1])});
      }
      return finished;
    });
  }

  void cancel() override {
    in_runner([&] { runner_->attr("cancel")(); });
  }

 private:
  Held runner_;
};

ClusterWorker::Planner planner_for(const std::optional<DemandedRows>& rows) {
  if (!rows) return {};
  return [rows = *rows](const Graph& graph, const PlanOptions& options) {
    Demand demand;
    demand.columns = {ColumnSet(rows.columns)};
    demand.takes_memory = rows.takes_memory;
    return api::plan_demand(graph, options, rows.node, rows.port,
                            [&](const auto&... /*place*/) { return demand; });
  };
}

void make_worker(ClusterWorker* worker, const nb::bytes& job, const nb::str& name,
                 const nb::bytes& encoded_graph, const nb::dict& bodies) {
  SentGraph sent = decode_graph(from_bytes(encoded_graph));
  for (const auto [node, body] : bodies) {
    attach_body(sent.graph, from_bytes(node), make_python_body(nb::borrow(body)));
  }
  const std::string job_bytes = from_bytes(job);
  std::string worker_name = text_of(name);
  const ClusterWorker::Planner planner = planner_for(sent.rows);
  const nb::gil_scoped_release released;
  new (worker)
      ClusterWorker(job_bytes, std::move(worker_name), [&] { return sent.graph; }, planner);
}

nb::bytes run_task(ClusterWorker& worker, const nb::bytes& task) {
  const std::string_view bytes(task.c_str(), task.size());
  std::string result;
  {
    const nb::gil_scoped_release released;
    result = worker.run(bytes);
  }
  return to_bytes(result);
}

}  // namespace

OpenCluster dask_cluster(nb::object cluster, bool owns_process) {
  return [cluster = hold(std::move(cluster)), owns_process](const ClusterJob& job) {
    return in_runner([&] {
      return std::make_unique<DaskClient>(hold(make_runner(*cluster, job, owns_process)));
    });
  };
}

void bind_cluster(nb::module_& module) {
  module.def("available_cores", available_cores);
  module.def("container_memory", [] { return cgroup_limits().memory; });
  nb::class_<ClusterWorker>(module, "ClusterWorker")
      .def("__init__", make_worker)
      .def("check", [](const ClusterWorker& worker) { return to_bytes(worker.check()); })
      .def("run", run_task);
}

}  // namespace headrace::python
