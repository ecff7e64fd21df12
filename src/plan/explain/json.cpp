#include <nlohmann/json.hpp>

#include "plan/explain/facts.h"

namespace headrace {
namespace {

using Json = nlohmann::ordered_json;

Json order_json(const Plan& plan, const Order& order) {
  Json keys = Json::array();
  for (const SortKey& key : order.keys) {
    Json& entry = keys.emplace_back();
    entry["field"] = plan.columns[key.column].name;
    entry["order"] = key.descending ? "desc" : "asc";
    if (key.nulls_first) entry["null_order"] = "first";
  }
  return keys;
}

Json node_json(const PlanFacts& facts, NodeId id) {
  const Plan& plan = facts.plan;
  const PlannedNode& node = plan.nodes[id];
  Json json;
  json["name"] = node.name;
  json["type"] = node.type;
  if (node.inside) json["inside"] = plan.nodes[*node.inside].name;
  json["inputs"] = Json::array();
  for (const NodeId input : node.inputs) json["inputs"].push_back(plan.nodes[input].name);
  json["order"] = order_json(plan, node.order);
  json["per_file"] = node.order.per_file;
  if (node.order.lost) {
    json["order_lost"]["at"] = node.order.lost->node;
    json["order_lost"]["why"] = node.order.lost->why;
  }
  if (const auto& read = facts.reads[id]) {
    json["reads"] = read->built;
    json["skips"] = read->only_checked;
    json["filters"] = read->filters;
  }
  if (node.aggregate) {
    json["strategy"] = node.aggregate->streaming ? "streaming" : "hash";
    json["group_by"] = node.aggregate->keys;
    json["strategy_why"] = node.aggregate->why;
  }
  json["schema"] = Json::array();
  for (const Field& field : node.ports.front().schema.fields) {
    Json& entry = json["schema"].emplace_back();
    entry["name"] = field.name;
    entry["type"] = type_name(field.type);
  }
  return json;
}

Json stage_json(const PlanFacts& facts, std::size_t stage) {
  Json json;
  json["id"] = stage;
  json["steps"] = Json::array();
  for (const NodeId node : nodes_of(facts.plan, facts.graph.stages[stage]))
    json["steps"].push_back(facts.plan.nodes[node].name);
  json["width"] = facts.width(stage);
  return json;
}

Json crossing_json(const PlanFacts& facts, const PlannedCrossing& crossing) {
  Json json;
  json["from"] = crossing.from;
  json["to"] = crossing.to;
  json["kind"] = crossing_name(crossing.crossing.kind);
  json["keys"] = facts.key_names(crossing.crossing);
  json["node"] = facts.plan.nodes[facts.plan.steps[crossing.step].node].name;
  return json;
}

Json rewrite_json(const Plan& plan, const RewriteNote& note) {
  Json json;
  json["rule"] = note.rule;
  json["node"] = plan.nodes[note.node].name;
  json["applied"] = note.applied;
  json["why"] = note.why;
  if (!note.advice.empty()) json["advice"] = note.advice;
  return json;
}

}  // namespace

std::string explain_json(const Plan& plan, const ExplainOptions& options) {
  const PlanFacts facts(plan, options);
  Json json;
  for (const char* list : {"nodes", "stages", "crossings", "rewrites"}) json[list] = Json::array();
  for (NodeId id = 0; id < plan.nodes.size(); ++id) json["nodes"].push_back(node_json(facts, id));
  for (std::size_t stage = 0; stage < facts.graph.stages.size(); ++stage) {
    json["stages"].push_back(stage_json(facts, stage));
  }
  for (const PlannedCrossing& crossing : facts.graph.crossings) {
    json["crossings"].push_back(crossing_json(facts, crossing));
  }
  for (const RewriteNote& note : plan.rewrites)
    json["rewrites"].push_back(rewrite_json(plan, note));
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace headrace
