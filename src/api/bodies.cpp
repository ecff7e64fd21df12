#include "api/bodies.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "api/columns.h"
#include "api/job.h"
#include "api/lambda_body.h"
#include "plan/attach.h"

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

/// `more` are the settings that the author gave beside the call's own arguments.
template <class Function>
BodyCall lambda_call(std::string name, Function function, Map settings, const Map& more) {
  settings.insert(settings.end(), more.begin(), more.end());
  return {std::move(name), function ? make_lambda_body(std::move(function)) : nullptr,
          std::move(settings)};
}

/// The frame, or one that holds an error if the settings ask for what the call does not offer.
Frame without_keys(const Frame& rows, const BodyCall& call, const Map& settings,
                   std::initializer_list<std::string_view> keys, const Place& at) {
  return describe(call.name, at, [&](const Description& /*call*/) {
    for (const std::string_view key : keys) {
      if (find(settings, key) == nullptr) continue;
      Diagnostic::error("E451", formatted("`{}` in C++ has no setting `{}`", call.name, key))
          .raise();
    }
    return output_of(rows);
  });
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

Frame Frame::map(RecordBody body, Map schema, const Map& settings, const Place& at) const {
  const BodyCall call =
      lambda_call("map", std::move(body), {{"schema", std::move(schema)}}, settings);
  return call_body(
      without_keys(*this, call, settings, {"function", "processes", "schema", "group_by"}, at),
      call, at);
}

Frame Frame::map_batches(BatchBody body, const std::vector<std::string>& reads, Map writes,
                         const Map& settings, const Place& at) const {
  const BodyCall call = lambda_call(
      "map_batches", std::move(body),
      {{"reads", List(reads.begin(), reads.end())}, {"writes", std::move(writes)}}, settings);
  return call_body(
      without_keys(*this, call, settings, {"function", "processes", "reads", "writes"}, at), call,
      at);
}

Frame GroupBy::map_groups(BatchBody body, Map schema, const Map& settings, const Place& at) const {
  const BodyCall call =
      lambda_call("map_groups", std::move(body), {{"schema", std::move(schema)}}, settings);
  const Frame rows = describe(call.name, at, [&](const Description& /*call*/) {
    if (!settings_.empty()) {
      Diagnostic::error("E620", formatted("`{}` is a setting for `agg`, and not for `map_groups`",
                                          printable(settings_.front().first)))
          .help("remove it from `group_by`")
          .raise();
    }
    return output_of(rows_);
  });
  return call_body_on_groups(
      without_keys(rows, call, settings, {"function", "processes", "schema", "group_by"}, at),
      keys_, call, at);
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
