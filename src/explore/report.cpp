#include "explore/report.h"

#include <algorithm>

#include "base/paths.h"
#include "explore/allowance.h"
#include "explore/page.h"
#include "explore/view.h"
#include "inspect/peek.h"
#include "plan/explain/explain.h"

namespace headrace::explore {
namespace {

constexpr std::uint64_t kRowsShown = 5;
constexpr std::uint64_t kRowsRead = 1000;
/// Each is a small run of its own.
constexpr std::size_t kMostPeeks = 300;

/// By what `peek --at` takes.
Json samples_of(const Subject& subject, const Graph& graph, const Plan& plan) {
  Json samples = Json::object();
  const auto is_pipe = [](const PlannedFile& file) { return is_stream(file.input.path); };
  if (std::ranges::any_of(plan.files, is_pipe)) return samples;
  RunOptions quiet = subject.running;
  quiet.warn = {};
  quiet.trace = {};
  PeekRequest request{.rows = kRowsShown, .planning = subject.planning};
  request.planning.sample_rows = kRowsRead;
  for (const PlannedNode& node : plan.nodes) {
    for (const PlannedNode::Port& port : node.ports) {
      request.at =
          port.name.empty() || node.ports.size() == 1 ? node.name : node.name + '.' + port.name;
      if (samples.size() == kMostPeeks || has_bodies(nodes_leading_to(graph, request.at))) continue;
      Json& answer = samples[request.at] = {{"diagnostics", Json::array()}};
      try {
        answer["sample"] = rows_view(peek(graph, request, quiet));
      } catch (const Error& error) {
        answer["diagnostics"].push_back(diagnostic_view(error.diagnostic(), subject.pipeline));
      }
    }
  }
  return samples;
}

}  // namespace

Report::Report(Subject subject) : subject_(std::move(subject)) {
  require_page("`--format html`");
  LoadOptions& loading = subject_.loading;
  if (!loading.contents) loading.contents = read_pipeline_bytes(subject_.pipeline);
  graph_ = load_pipeline(subject_.pipeline, loading, warnings_);
}

void Report::listen_to(RunOptions& running) {
  running.warn = [this, warn = std::move(running.warn)](const Diagnostic& warning) {
    warnings_.push_back(warning);
    if (warn) warn(warning);
  };
}

std::string Report::explain(const Plan& plan, const ExplainOptions& options) const {
  const bool rewrite = subject_.planning.rewrite;
  PlanOptions other_way = subject_.planning;
  other_way.rewrite = !rewrite;

  Json plans = {{"diagnostics", Json::array()}, {"yaml", subject_.loading.contents.value()}};
  for (const auto* list : {&warnings_, &plan.warnings, &plan.missing_inputs}) {
    for (Diagnostic warning : *list) {
      warning.severity = Diagnostic::Severity::Warning;
      plans["diagnostics"].push_back(diagnostic_view(warning, subject_.pipeline));
    }
  }
  plans[rewrite ? "as_run" : "as_written"] = plan_view(graph_, plan, options);
  plans[rewrite ? "as_written" : "as_run"] =
      plan_view(graph_, make_plan(graph_, other_way), {options.threads});
  return page_with(
      text_of({{"kind", "report"},
               {"pipeline", subject_.pipeline},
               {"rewrite", rewrite},
               {"plans", std::move(plans)},
               {"samples", options.measured != nullptr ? samples_of(subject_, graph_, plan)
                                                       : Json::object()}}));
}

}  // namespace headrace::explore
