#include "plan/bind/source/gate.h"

#include <algorithm>

#include "plan/steps/gate.h"

namespace headrace {

Stream gate_groups(const Binder& binder, const SourceSpec& spec, Stream source) {
  if (!binder.dead_letters() || (spec.correlation_key.empty() && !spec.rejects_whole_file)) {
    return source;
  }
  Gate gate;
  gate.key = binder.fields(source.schema, spec.correlation_key, "correlation_key");
  FailureSite site = gate.key.empty()
                         ? binder.failure_site(source, "document_dlq", "document_rejected")
                         : binder.failure_site(source, "correlation_commit", "correlated");
  binder.append(source, std::move(gate), std::move(site));
  return source;
}

void check_error_handling(const Graph& graph) {
  std::vector<std::string> sources;
  const Node* by_key = nullptr;
  const Node* by_file = nullptr;
  for (const Node& node : graph.nodes) {
    const auto* source = std::get_if<SourceSpec>(&node.spec);
    if (source == nullptr) continue;
    sources.push_back(node.name.text);
    if (!source->correlation_key.empty()) by_key = &node;
    if (source->rejects_whole_file) by_file = &node;
  }

  const ErrorSettings& errors = graph.settings.errors;
  if (by_file != nullptr && !errors.continues) {
    Diagnostic::error("E344",
                      formatted("`{}` has `dlq_granularity: document`, but the run stops at "
                                "its first failure",
                                by_file->name.text))
        .at(by_file->name.span)
        .help("set `error_handling.strategy: continue`")
        .raise();
  }
  if (by_file != nullptr && by_key != nullptr) {
    Diagnostic::error("E370", "rows can be rejected by file or by correlation key, but not both")
        .at(by_file->name.span, "has `dlq_granularity: document`")
        .note("this Source has a `correlation_key`", by_key->name.span)
        .raise();
  }
  for (const DeadLetterSettings::ForSource& each : errors.dead_letters.per_source) {
    if (std::ranges::contains(sources, each.source.text)) continue;
    Diagnostic::error("E317", formatted("`dlq.per_source` names `{}`, which is not a Source",
                                        printable(each.source.text)))
        .at(each.source.span)
        .suggest(each.source.text, sources)
        .raise();
  }
}

}  // namespace headrace
