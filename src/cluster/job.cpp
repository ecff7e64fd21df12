#include "cluster/job.h"

#include <xxhash.h>

#include <chrono>
#include <set>

#include "base/address.h"
#include "base/strings.h"
#include "cluster/client.h"
#include "cluster/wire.h"
#include "exec/body/body_operators.h"
#include "exec/default_resources.h"
#include "plan/planner.h"
#include "plan/steps/read.h"
#include "plan/steps/write.h"
#include "storage/file_system.h"
#include "storage/scratch.h"

namespace headrace::cluster {
namespace {

/// The number rises with each change to the messages, the spill format or the cutting of plans.
constexpr std::string_view kVersion = HEADRACE_VERSION " (protocol 5)";

/// What must be the same in all processes of a job, for them to give the same rows.
std::string own_version() {
  return formatted("{} with the time zone rules {}", kVersion, std::chrono::get_tzdb().version);
}

std::uint64_t fingerprint_of(const Plan& plan) {
  Serialiser facts;
  facts.put(plan.steps.size());
  facts.put(plan.settings.errors.continues);
  for (const StepId id : plan.schedule) {
    const Step& step = plan.steps[id];
    facts.put(id);
    facts.put(plan.nodes[step.node].name);
    facts.put(step.operation.describe(plan.columns));
    facts.put(step.inputs);
    facts.put(step.needs);
  }
  return XXH3_64bits(facts.bytes().data(), facts.bytes().size());
}

[[noreturn]] void complain(std::string text) { Diagnostic::error("E391", std::move(text)).raise(); }

bool is_in_memory(const InputFile& file) { return file.path.empty(); }

/// Without those that the caller cannot write to either, which it reports as a local run does.
std::vector<std::string> output_folders(const Plan& plan) {
  std::vector<std::string> folders;
  for (const StepId id : plan.schedule) {
    const Write* const write = plan.steps[id].as<Write>();
    if (write == nullptr || write->stages_rows() || write->destinations.empty() ||
        is_address(write->destinations.front().path) || is_stream(write->destinations.front().path))
      continue;
    std::string folder(folder_of(real_path(write->destinations.front().path)));
    while (folder.size() > 1 && !file_status(folder)) {
      folder.resize(folder.rfind('/', folder.size() - 2) + 1);
    }
    if (!permission_error(folder, Permission::Write)) folders.push_back(std::move(folder));
  }
  return folders;
}

void check_storage(const Job& job) {
  std::set<std::string> buckets;
  for (const Permission needed : {Permission::Read, Permission::MakeFiles}) {
    if (const std::error_code error = permission_error(job.folder, needed)) {
      complain(formatted("it cannot use the run's folder in the spill folder {}: {}",
                         printable(job.spill_dir, 1000), error.message()));
    }
  }
  for (const std::string& folder : job.output_folders) {
    if (const std::error_code error = permission_error(folder, Permission::Write))
      complain(formatted("it cannot write to {}: {}", printable(folder, 1000), error.message()));
  }
  for (const PlannedFile& planned : job.files) {
    const InputFile file = archive_of(planned.input);
    // One object shows that the worker can reach its bucket.
    if (is_in_memory(file) || (is_address(file.path) && !buckets.insert(root_of(file.path)).second))
      continue;
    const StatusOrError status = file_status(file.path);
    if (const auto error = status ? permission_error(file.path, Permission::Read) : status.error())
      complain(formatted("it cannot read {}: {}", printable(file.path, 1000), error.message()));
    if (status->kind == FileStatus::Kind::Regular && status->size != file.size) {
      complain(formatted("it sees {} with {}, and the caller with {}", printable(file.path, 1000),
                         counted(status->size, "byte"), counted(file.size, "byte")));
    }
  }
}

}  // namespace

PlannedJob::PlannedJob(Job settings, Plan plan) : job(std::move(settings)), whole(std::move(plan)) {
  whole.files = job.files;
  distributed = distribute(whole, job.sizing);
}

RunOptions PlannedJob::run_options() const {
  return {.threads = job.threads,
          .batch_rows = job.batch_rows,
          .memory_limit = job.sizing.memory_limit,
          .spill_dir = local_spill_dir(job),
          .force_spill = job.force_spill,
          .crosses_bucket = is_address(job.spill_dir),
          .holds_streams = true};
}

std::string local_spill_dir(const Job& job) {
  return is_address(job.spill_dir) ? default_spill_dir() : job.spill_dir;
}

Job describe_job(const Plan& plan, const RunOptions& options, const ClusterOptions& cluster) {
  RunOptions settled = with_batches_for_bodies(options, plan);
  if (settled.threads == 0)
    settled.threads = plan.settings.threads.value_or(std::max(cluster.threads, 1U));
  if (settled.memory_limit == 0 && !plan.settings.memory_limit) {
    // The caller runs some tasks too.
    settled.memory_limit = std::min(default_memory_limit(), default_memory_limit(cluster.memory));
  }
  const bool crosses_bucket = is_address(options.spill_dir);
  check_output_address(options.spill_dir);
  if (crosses_bucket) settled.spill_dir.clear();
  settled = with_defaults(std::move(settled), plan.settings);

  const std::string here = real_path(".");
  const std::string& rules_path = plan.settings.rules_path;
  Job job{.base_dir = plan.settings.base_dir,
          .rules_path = rules_path.empty() ? "" : path_in(here, rules_path),
          .now = plan.now,
          .run_id = plan.run_id,
          .batch_id = plan.batch_id,
          .rewrite = plan.rewritten,
          .files = plan.files,
          .survey = plan.survey,
          .tables = table_shapes(plan),
          .snapshots = plan.tables,
          .output_folders = crosses_bucket ? std::vector<std::string>() : output_folders(plan),
          .fingerprint = fingerprint_of(plan),
          .sizing = {std::max(cluster.workers, 1U), cluster.piece_bytes, settled.memory_limit},
          .threads = settled.threads,
          .batch_rows = settled.batch_rows,
          .force_spill = settled.force_spill,
          .spill_dir = crosses_bucket ? options.spill_dir : path_in(here, settled.spill_dir),
          .traces = static_cast<bool>(options.trace)};
  for (const Step& step : plan.steps) {
    if (const Read* read = step.as<Read>()) job.sample_rows = read->sample_rows;
  }
  for (auto& [file, source, is_model] : job.files) {
    if (is_in_memory(file) || !root_of(file.path).empty()) continue;
    file.found_as = std::exchange(file.path, path_in(here, file.path));
  }
  return job;
}

std::string encode_job(const Job& job) {
  return formatted("{}\n{}", own_version(), serialised(job));
}

PlannedJob plan_job(std::string_view encoded, const ClusterWorker::Loader& load,
                    const ClusterWorker::Planner& planner) {
  const std::string_view version = encoded.substr(0, encoded.find('\n'));
  if (version != own_version()) {
    complain(
        formatted("it runs Headrace {}, and the caller {}", own_version(), printable(version)));
  }
  Job job = deserialised<Job>(encoded.substr(version.size() + 1));

  check_storage(job);
  Graph graph = load();
  attach_stand_ins(graph, job.tables);
  graph.settings.base_dir = job.base_dir;
  graph.settings.rules_path = job.rules_path;
  const PlanOptions options{.rewrite = job.rewrite,
                            .now = job.now,
                            .batch_id = job.batch_id,
                            .sample_rows = job.sample_rows,
                            .run_id = job.run_id,
                            .files = &job.files,
                            .survey = &job.survey,
                            .tables = &job.snapshots};
  Plan plan = planner ? planner(graph, options) : make_plan(graph, options);
  if (fingerprint_of(plan) != job.fingerprint) {
    complain(
        "it makes another plan of the job than the caller, so a file that the job names differs "
        "there");
  }
  return {std::move(job), std::move(plan)};
}

}  // namespace headrace::cluster

namespace headrace {

std::string encode_graph(const SentGraph& sent) { return serialised(sent); }

SentGraph decode_graph(std::string_view bytes) { return deserialised<SentGraph>(bytes); }

}  // namespace headrace
