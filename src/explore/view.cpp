#include "explore/view.h"

#include <algorithm>
#include <map>

#include "column/print.h"
#include "explore/each_node.h"
#include "explore/edges.h"
#include "inspect/peek.h"
#include "plan/explain/explain.h"
#include "plan/explain/order_effect.h"
#include "plan/explain/shown_fields.h"
#include "plan/explain/wording.h"

namespace headrace::explore {
namespace {

constexpr std::size_t kMaxCellBytes = 400;

std::string_view name_of(OrderEffect::Kind kind) {
  switch (kind) {
    case OrderEffect::Kind::None: return "none";
    case OrderEffect::Kind::Keeps: return "keeps";
    case OrderEffect::Kind::Drops: return "drops";
    case OrderEffect::Kind::Adds: return "adds";
  }
  return {};
}

void add_details(const Plan& plan, NodeId id, Json& node) {
  const OrderEffect effect = order_effect(plan, id);
  node["effect"] = {{"kind", name_of(effect.kind)},
                    {"why", effect.why},
                    {"fix", effect.fix},
                    {"joins_files", effect.joins_files}};
  node["ports"] = Json::array();
  for (const PlannedNode::Port& port : plan.nodes[id].ports) {
    Json schema = Json::array();
    for (const Field& field : shown_fields(plan, port))
      schema.push_back({{"name", field.name}, {"type", type_name(field.type)}});
    node["ports"].push_back({{"name", port.name}, {"schema", std::move(schema)}});
  }
  node["actions"] = Json::array();
}

/// The order that reaches an Aggregate, and how much of its front is compared with `group_by`.
void add_comparison(const AggregateSpec& spec, const Json& maker, Json& node) {
  node["comparison"] = {{"order", maker["order"]},
                        {"per_file", maker["per_file"]},
                        {"fields", node["group_by"].size()},
                        {"group_by", Json::array()}};
  for (const Name& key : spec.group_by) node["comparison"]["group_by"].push_back(key.text);
  node["refused"] =
      spec.strategy == AggregateSpec::Strategy::Streaming && node["strategy"] != "streaming";
}

Json cell_view(const Value& value) {
  if (value.is_null()) return nullptr;
  return printable(to_text(value), kMaxCellBytes);
}

}  // namespace

Json plan_view(const Graph& graph, const Plan& plan, const ExplainOptions& options) {
  Json view = Json::parse(explain_json(plan, options));
  view["edges"] = Json::array();
  Json& nodes = view["nodes"];
  std::map<std::string_view, NodeId> ids;
  for (NodeId id = 0; id < plan.nodes.size(); ++id) {
    ids[plan.nodes[id].name] = id;
    add_details(plan, id, nodes[id]);
  }
  for (const StepId id : plan.schedule) {
    for (const std::string& action : actions_of(plan, plan.steps[id]))
      nodes[plan.steps[id].node]["actions"].push_back(action);
  }
  for (Json& rewrite : view["rewrites"]) {
    for (const char* key : {"why", "advice"}) {
      if (rewrite.contains(key)) rewrite[key] = plain_words(rewrite[key]);
    }
  }

  std::map<std::string, NodeId> input_maker;
  for (const Edge& edge : edges_of(graph)) {
    const NodeId maker = input_maker[edge.to] = ids.at(edge.maker);
    view["edges"].push_back({{"from", edge.from},
                             {"port", edge.port},
                             {"to", edge.to},
                             {"order", nodes[maker]["order"]},
                             {"per_file", nodes[maker]["per_file"]}});
  }
  each_node<AggregateSpec>(graph.nodes, [&](const Name& name, const AggregateSpec& spec) {
    add_comparison(spec, nodes[input_maker.at(name.text)], nodes[ids.at(name.text)]);
  });
  return view;
}

Json rows_view(const PeekResult& result) {
  Json view = {{"columns", Json::array()},
               {"rows", Json::array()},
               {"total", result.rows},
               {"whole", std::ranges::all_of(result.sources, &PeekResult::Source::read_whole)},
               {"partial_nodes", result.partial_nodes},
               {"dead_letters", result.dead_letters}};
  for (const Table::Heading& column : result.table.columns)
    view["columns"].push_back({{"name", column.name}, {"type", column.type}});
  for (const std::vector<Value>& row : result.table.rows) {
    Json& cells = view["rows"].emplace_back(Json::array());
    for (const Value& value : row) cells.push_back(cell_view(value));
  }
  return view;
}

Json diagnostic_view(const Diagnostic& diagnostic, const std::string& pipeline) {
  Json view = {
      {"severity", diagnostic.severity == Diagnostic::Severity::Error ? "error" : "warning"},
      {"code", diagnostic.code},
      {"text", diagnostic.render()}};
  if (!diagnostic.span) return view;
  const Span place = diagnostic.span.in_file();
  if (place.source->name == pipeline) {
    const std::string_view before = std::string_view(place.source->text).substr(0, place.begin);
    view["line"] = std::ranges::count(before, '\n') + 1;
  }
  return view;
}

std::string text_of(const Json& json) {
  std::string text;
  for (const char letter : json.dump(-1, ' ', false, Json::error_handler_t::replace)) {
    if (letter == '<') {
      text += "\\u003c";
    } else {
      text += letter;
    }
  }
  return text;
}

}  // namespace headrace::explore
