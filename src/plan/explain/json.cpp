#include <nlohmann/json.hpp>

#include "column/type_spelling.h"
#include "plan/explain/facts.h"
#include "plan/explain/placement.h"
#include "plan/steps/call.h"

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

void add_body(const Plan& plan, const Step& step, Json& json) {
  const BodyStep& body = *body_step(step);
  const Call* const call = step.as<Call>();
  json["body"] = call == nullptr ? "groups" : call->opaque ? "opaque" : "declared";
  if (!body.function.empty()) json["function"] = body.function;
  json["reads"] = Json::array();
  for (const ColumnId id : body.reads) json["reads"].push_back(plan.columns[id].name);
  json["writes"] = Schema{body.writes}.names();
  if (const GroupCall* groups = step.as<GroupCall>())
    json["group_by"] = Schema{groups->keys}.names();
  json["pure"] = body.pure;
  json["processes"] = body.processes;
}

Json node_json(const PlanFacts& facts, NodeId id) {
  const Plan& plan = facts.plan;
  const PlannedNode& node = plan.nodes[id];
  Json json;
  json["name"] = node.name;
  json["type"] = node_kind_name(node.kind);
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
    json["files"] = read->file_count - read->skipped_files.size();
    json["skipped_files"] = read->skipped_files;
    if (read->version) json["version"] = *read->version;
    if (read->new_files) json["new_files"] = *read->new_files;
    if (!read->query.empty()) {
      json["query"] = read->query;
      json["row_sequence"] = read->requests_order ? "requested" : "database";
    }
  }
  for (const auto& [name, type] : facts.stored_types[id]) json["stored_types"][name] = type;
  if (const std::optional<double> rows = facts.estimates[id])
    json["estimated_rows"] = std::llround(std::min(*rows, 1e18));
  if (node.aggregate) {
    json["strategy"] = node.aggregate->streaming ? "streaming" : "hash";
    json["group_by"] = node.aggregate->keys;
    json["strategy_why"] = node.aggregate->why;
  }
  json["schema"] = Json::array();
  for (const Field& field : shown_fields(plan, node.ports.front())) {
    Json& entry = json["schema"].emplace_back();
    entry["name"] = field.name;
    entry["type"] = type_name(field.type);
    entry["full_type"] = spelling_of(field.type);
  }
  return json;
}

Json stage_json(const PlanFacts& facts, std::size_t stage) {
  Json json;
  json["id"] = stage;
  json["steps"] = Json::array();
  for (const NodeId node : facts.stages[stage].nodes)
    json["steps"].push_back(facts.plan.nodes[node].name);
  json["width"] = facts.stages[stage].width;
  if (facts.stages[stage].width == 1) json["width_why"] = facts.stages[stage].why_narrow;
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

void add_volume(const FlowVolume& volume, Json& json) {
  json["seconds"] = volume.seconds;
  json["rows"] = volume.pieces.rows;
  json["bytes"] = volume.bytes;
  json["bytes_spilled"] = volume.bytes_spilled;
  json["pieces"] = volume.pieces.count;
  Json& sizes = json["rows_per_piece"];
  sizes["min"] = volume.pieces.least;
  sizes["mean"] = volume.pieces.mean();
  sizes["max"] = volume.pieces.most;
  sizes["skew"] = volume.pieces.skew();
}

void add_volume(const Plan& plan, const PlannedNode& node, const NodeVolume& volume, Json& json) {
  json["rows_in"] = volume.rows_in;
  json["rows_out"] = volume.rows_out;
  for (std::size_t i = 0; node.ports.size() > 1 && i < node.ports.size(); ++i)
    json["rows_by_port"][node.ports[i].name] = volume.port_rows[i];
  for (const auto& [author, rows] : volume.dropped_for)
    json["rows_dropped_for"][plan.nodes[author].name] = rows;
  if (volume.dropped_by_keys > 0) json["rows_dropped_by_keys"] = volume.dropped_by_keys;
  json["busy_seconds"] = volume.busy_seconds;
  json["bytes_spilled"] = volume.bytes_spilled;
  if (node.kind != NodeKind::Function) return;
  json["calls"] = volume.body.calls;
  json["body_seconds"] = volume.body.body_seconds;
  json["conversion_seconds"] = volume.body.conversion_seconds;
  json["crossing_seconds"] = volume.body.crossing_seconds;
}

void add_measurements(const PlanFacts& facts, const Measurements& measured, Json& json) {
  const Volumes volumes(facts, measured);
  for (NodeId id = 0; id < volumes.nodes.size(); ++id)
    add_volume(facts.plan, facts.plan.nodes[id], volumes.nodes[id], json["nodes"][id]);
  for (std::size_t i = 0; i < volumes.stages.size(); ++i) {
    Json& stage = json["stages"][i];
    add_volume(volumes.stages[i], stage);
    stage["work_seconds"] = volumes.stages[i].work.seconds;
    stage["serial_share"] = volumes.stages[i].work.serial_share();
  }
  for (std::size_t i = 0; i < volumes.crossings.size(); ++i)
    add_volume(volumes.crossings[i], json["crossings"][i]);

  Json& run = json["run"];
  run["planning_seconds"] = measured.planning_seconds;
  run["running_seconds"] = measured.running_seconds;
  run["peak_memory"] = measured.peak_memory;
  run["bytes_spilled"] = measured.bytes_spilled;
  run["dead_letters"] = measured.dead_letters;
  run["restarts"] = measured.restarts;
  run["abandoned_seconds"] = measured.abandoned_seconds;
}

void add_placement(const Placement& placement, bool is_measured, Json& json) {
  for (std::size_t i = 0; i < placement.stages.size(); ++i) {
    json["stages"][i]["tasks"] = placement.stages[i].tasks;
    if (is_measured)
      json["stages"][i]["rows_per_worker"] = placement.stages[i].measured.rows_by_worker;
  }
  Json& cluster = json["cluster"];
  cluster["workers"] = placement.workers;
  cluster["threads"] = placement.threads;
  cluster["input_pieces"] = placement.input_pieces;
  cluster["tasks"] = placement.tasks();
  cluster["warnings"] = Json::array();
  for (const Diagnostic& warning : placement.warnings)
    cluster["warnings"].push_back(warning.message);
  if (!is_measured) return;
  cluster["scheduled"] = {{"rounds", placement.traffic.rounds},
                          {"tasks", placement.traffic.tasks},
                          {"bytes", placement.traffic.bytes}};
}

}  // namespace

std::string explain_json(const Plan& plan, const ExplainOptions& options) {
  const PlanFacts facts(plan, options);
  Json json;
  for (const char* list : {"nodes", "stages", "crossings", "rewrites"}) json[list] = Json::array();
  for (NodeId id = 0; id < plan.nodes.size(); ++id) json["nodes"].push_back(node_json(facts, id));
  for (const Step& step : plan.steps) {
    if (body_step(step) != nullptr) add_body(plan, step, json["nodes"][step.node]);
  }
  for (std::size_t stage = 0; stage < facts.graph.stages.size(); ++stage) {
    json["stages"].push_back(stage_json(facts, stage));
  }
  for (const PlannedCrossing& crossing : facts.graph.crossings) {
    json["crossings"].push_back(crossing_json(facts, crossing));
  }
  for (const RewriteNote& note : plan.rewrites)
    json["rewrites"].push_back(rewrite_json(plan, note));
  if (options.measured != nullptr) add_measurements(facts, *options.measured, json);
  if (options.placement != nullptr)
    add_placement(*options.placement, options.measured != nullptr, json);
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace headrace
