#include "api/planned_job.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "api/describe.h"
#include "base/buffer.h"
#include "base/clock.h"
#include "format/file_format.h"
#include "inspect/analyze.h"
#include "plan/explain/explain.h"
#include "plan/lineage.h"

namespace headrace::api {

Plan plan_demand(const Graph& graph, const PlanOptions& options, std::string_view node,
                 std::string_view port, const DemandMaker& make_demand) {
  Plan plan = bind_graph(graph, options);
  const auto found = std::ranges::find(plan.nodes, node, &PlannedNode::name);
  const PlannedNode::Port& from = *std::ranges::find(found->ports, port, &PlannedNode::Port::name);
  replace_sinks(plan, make_demand(plan, found - plan.nodes.begin(), from), {from.step});
  finish_plan(plan, options.rewrite);
  // W600 warns of outputs that nothing reads, which is no mistake when a caller asks for just one.
  std::erase_if(plan.warnings, [](const Diagnostic& each) { return each.code == "W600"; });
  return plan;
}

NodePtr placeholder_sink(const NodeOutput& rows, std::string name, std::string path) {
  const Description call(std::move(name), {});
  const Map config = {{"path", std::move(path)}, {"type", std::string(default_format().name)}};
  return std::make_shared<const FrameNode>(
      call.draft(NodeKind::Sink, config, {{{rows.node, rows.rows().name}}}));
}

PlanOptions plan_options(const DemandOptions& options) {
  PlanOptions planning{.rewrite = options.rewrite,
                       .batch_id = options.batch_id,
                       .full_refresh = options.full_refresh};
  if (options.now) {
    const auto now = to_engine(*options.now).as<headrace::DateTime>();
    planning.now = headrace::DateTime(now.seconds, now.nanos);
  }
  return planning;
}

RunOptions run_options(const DemandOptions& options) {
  share_allocator_with_host();
  const char* const spill = std::getenv("HEADRACE_FORCE_SPILL");
  return {.threads = options.threads,
          .batch_rows = options.batch_size,
          .memory_limit = options.memory_limit,
          .spill_dir = options.spill_dir,
          .force_spill = spill != nullptr && std::string_view(spill) == "1",
          .force = options.force,
          .holds_streams = options.strict,
          .trace = options.on_trace};
}

PlannedJob::PlannedJob(std::span<const NodePtr> nodes, DemandOptions options)
    : options_(std::move(options)), job_(nodes, options_.error_handling) {
  make([&] { return make_plan(graph_, planning_); });
}

PlannedJob::PlannedJob(const NodeOutput& rows, DemandOptions options, Demand demand)
    : PlannedJob(rows, std::move(options),
                 [&](const Plan& plan, NodeId /*node*/, const PlannedNode::Port& from) {
                   columns_ = {from.schema.fields};
                   ColumnSet& wanted = demand.columns.emplace_back(column_ids(columns_.fields));
                   if (const Field* extras = from.schema.find_hidden(hidden_name::kExtras)) {
                     columns_.extras = extras->id;
                     columns_.extras_from = reads_behind(plan, extras->id);
                     wanted.insert(extras->id);
                   }
                   return std::move(demand);
                 }) {}

PlannedJob::PlannedJob(const NodeOutput& rows, DemandOptions options,
                       const DemandMaker& make_demand)
    : options_(std::move(options)),
      job_(std::array{placeholder_sink(rows, "collect", "/dev/null")}, options_.error_handling) {
  DemandedRows& noted = rows_.emplace(job_.name_of(*rows.node), rows.rows().name);
  const auto make_and_note = [&](const Plan& plan, NodeId node, const PlannedNode::Port& from) {
    Demand demand = make_demand(plan, node, from);
    noted.columns.assign_range(demand.columns.front());
    noted.takes_memory = demand.takes_memory;
    return demand;
  };
  make([&] { return plan_demand(graph_, planning_, noted.node, noted.port, make_and_note); });
}

void PlannedJob::make(const std::function<Plan()>& planner) {
  const Stopwatch stopwatch;
  try {
    std::vector<Diagnostic> warnings;
    planning_ = plan_options(options_);
    graph_ = job_.graph(planning_.now, warnings);
    plan_ = planner();
    planning_seconds_ = stopwatch.seconds();
    warnings.append_range(plan_.warnings);
    for (const Diagnostic& warning : warnings) add_warning(warning);
    give_warnings();
    report_.check_strict();
  } catch (...) {
    report_failure();
    give_warnings();
    throw Failed(job_.translator().current_error(Phase::Planning));
  }
}

RunOptions PlannedJob::run_options(const std::atomic<bool>* interrupted) {
  RunOptions running = api::run_options(options_);
  running.interrupted = interrupted;
  running.warn = [this](const Diagnostic& warning) { add_warning(warning); };
  return running;
}

std::unique_ptr<ClusterClient> PlannedJob::open_cluster(
    const std::atomic<bool>& interrupted) const {
  return options_.cluster ? options_.cluster->open({graph_, rows_, interrupted}) : nullptr;
}

RunResult PlannedJob::run_here(Background& engine) {
  RunOptions running = run_options(&engine.interrupted());
  running.before_publishing = [&](const RunResult& result) { wait_for_warnings(engine, result); };
  try {
    report_.start(plan_);
    const std::unique_ptr<ClusterClient> cluster = open_cluster(engine.interrupted());
    RunResult result = cluster ? execute_on_cluster(plan_, running, cluster->options(), *cluster)
                               : execute(plan_, running);
    report_.succeed(result);
    return result;
  } catch (...) {
    report_failure();
    // It is no error if the reader of standard output stops early.
    if (current_diagnostic().exit_code == ExitCode::Ok) return {};
    throw;
  }
}

/// The caller may take a warning for an error, and must learn of it while that can still stop the
/// run.
void PlannedJob::wait_for_warnings(Background& engine, const RunResult& result) {
  if (result.dead_letters > 0) add_warning(dead_letter_warning(result));
  report_.check_strict();
  if (!has_warned_) return;
  engine.change([&] { awaits_caller_ = true; });
  engine.pause([&] { return !awaits_caller_; });
  if (engine.interrupted()) raise_interrupted();
}

void PlannedJob::report_failure() {
  if (const auto unwritten = report_.fail(current_diagnostic())) add_warning(*unwritten);
}

Error PlannedJob::current_error() const {
  ErrorTranslator translator = job_.translator();
  for (const PlannedFile& file : plan_.files) {
    translator.add_file(file.input.name, plan_.nodes[file.source].name);
  }
  for (const Step& step : plan_.steps) {
    const Write* const write = step.as<Write>();
    if (write != nullptr) translator.add_file(write->path.text, plan_.nodes[step.node].name);
  }
  return translator.current_error(Phase::Running);
}

void PlannedJob::wait(Background& engine, const std::function<bool()>& is_ready) {
  try {
    for (bool is_awaited = true; is_awaited;) {
      engine.wait(options_.should_stop, [&] { return awaits_caller_ || (is_ready && is_ready()); });
      is_awaited = awaits_caller_;
      give_warnings();
      if (is_awaited) engine.change([&] { awaits_caller_ = false; });
    }
  } catch (...) {
    report_failure();
    engine.interrupt();
    give_warnings();
    throw Failed(current_error());
  }
}

void PlannedJob::in_background(const std::function<void(Background&)>& work) {
  Background engine;
  engine.start([&] { work(engine); });
  wait(engine);
}

RunResult PlannedJob::run() {
  RunResult result;
  in_background([&](Background& engine) { result = run_here(engine); });
  return result;
}

void PlannedJob::add_warning(const Diagnostic& warning) {
  report_.add_warning(warning);
  const std::scoped_lock lock(mutex_);
  warnings_.push_back(warning);
  has_warned_ = true;
}

void PlannedJob::give_warnings() {
  std::unique_lock lock(mutex_);
  const std::vector<Diagnostic> warnings = std::exchange(warnings_, {});
  lock.unlock();
  for (const Diagnostic& each : warnings) {
    const Error warning = job_.translator().to_error(each, Phase::Running);
    if (options_.on_warning) {
      options_.on_warning(warning);
    } else {
      std::fprintf(stderr, "warning: %s\n", warning.text.c_str());
    }
  }
}

std::string PlannedJob::explain(const ExplainRequest& request) {
  if (!options_.report.empty()) {
    Diagnostic::error("E451", "`report` is for a run, and `explain` writes no file").raise();
  }
  const std::vector<std::string> formats = {"text", "json", "dot"};
  constexpr std::array kExplainers = {explain_text, explain_json, explain_dot};
  const auto format = std::ranges::find(formats, request.format);
  if (format == formats.end()) {
    Diagnostic::error("E451", formatted("a plan has no format `{}`", printable(request.format)))
        .suggest(request.format, formats)
        .raise();
  }
  Explainer explain = kExplainers[format - formats.begin()];
  if (options_.cluster) {
    std::string text;
    in_background([&](Background& engine) {
      const std::unique_ptr<ClusterClient> cluster = open_cluster(engine.interrupted());
      const RunOptions running = run_options(&engine.interrupted());
      const ClusterOptions size = cluster->options();
      text = request.analyze
                 ? analyze_on_cluster(plan_, running, size, *cluster, explain, planning_seconds_)
                 : explain_on_cluster(plan_, running, size, explain);
    });
    return text;
  }
  ExplainOptions explaining{.threads = threads_for(plan_.settings, run_options(nullptr))};
  Measurements measured;
  if (request.analyze) {
    in_background([&](Background& engine) {
      measured = analyze(plan_, run_options(&engine.interrupted()));
      report_.check_strict();
    });
    measured.planning_seconds = planning_seconds_;
    explaining.measured = &measured;
  }
  return explain(plan_, explaining);
}

}  // namespace headrace::api
