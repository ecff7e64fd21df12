#include "api/bodies.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "api/columns.h"
#include "api/job.h"
#include "plan/graph.h"

namespace headrace::api {
namespace {

std::atomic<BodyFinder> body_finder = nullptr;

NodeOutput add_function(const Description& call, const NodeOutput& input, const BodyCall& body,
                        Map settings) {
  if (!body.body) Diagnostic::error("E451", "the body is empty").raise();
  for (const auto& [key, value] : body.settings) {
    settings.emplace_back(key, key == "writes" || key == "schema" ? column_list(value) : value);
  }
  FrameNode node = call.draft(NodeKind::Function, std::move(settings), {{input}});
  node.body = body.body;
  return checked(std::move(node));
}

}  // namespace

Frame call_body(const Frame& rows, const BodyCall& call, const Place& at) {
  return describe(call.name, at, [&](const Description& description) {
    return add_function(description, output_of(rows), call, {});
  });
}

Frame call_body_on_groups(const Frame& rows, const std::vector<Term>& keys, const BodyCall& call,
                          const Place& at) {
  return describe(call.name, at, [&](const Description& description) {
    const NodeOutput& input = output_of(rows);
    List names;
    std::vector<NamedExpr> computed;
    for (const NamedExpr& key : name_terms(keys, input.schema())) {
      const std::string* const column = column_name(key.expr);
      if (column == nullptr || *column != key.name) computed.push_back(key);
      names.emplace_back(key.name);
    }
    const NodeOutput keyed =
        computed.empty() ? input : add_columns(Description("keys", at), input, computed);
    return add_function(description, keyed, call, {{"group_by", std::move(names)}});
  });
}

NamedFrames function_steps(const Frame& frame) {
  NamedFrames steps;
  if (!frame.state().rows) return steps;
  std::vector<JobNode> nodes = name_nodes({&frame.state().rows->node, 1});
  std::ranges::stable_sort(nodes, {}, [](const JobNode& each) { return each.node->depth; });
  for (const auto& [name, node, references] : nodes) {
    if (node->kind != NodeKind::Function) continue;
    steps.emplace_back(name, Frame(std::make_shared<const FrameState>(NodeOutput{node, {}})));
  }
  return steps;
}

void set_body_finder(BodyFinder finder) { body_finder = finder; }

void attach_named_bodies(Graph& graph) {
  const BodyFinder finder = body_finder;
  for (const auto& [name, spec] : function_nodes(graph)) {
    if (finder == nullptr || spec->body || spec->function.text.empty()) continue;
    spec->body = finder(*spec, graph.settings.base_dir);
  }
}

}  // namespace headrace::api
