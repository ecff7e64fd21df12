#include "plan/explain/facts.h"

#include <algorithm>
#include <ranges>

#include "base/secrets.h"
#include "database/query_table.h"
#include "format/compression.h"
#include "format/file_format.h"
#include "plan/estimate/estimator.h"
#include "plan/explain/placement.h"
#include "plan/explain/wording.h"
#include "plan/increment/increment.h"
#include "plan/steps/aggregate.h"
#include "plan/steps/read.h"
#include "plan/steps/write.h"

namespace headrace {
namespace {

Read either_of(Read read, const Read& other) {
  read.built.insert(other.built);
  std::erase_if(read.filters, [&](const cxl::ExprPtr& filter) {
    return std::ranges::none_of(other.filters, [&](const cxl::ExprPtr& each) {
      return cxl::same_expression(*each, *filter);
    });
  });
  std::erase_if(read.skipped_files, [&](std::size_t file) {
    return !std::ranges::binary_search(other.skipped_files, file);
  });
  return read;
}

/// Why the step holds its stage to one worker, if it does.
std::string why_narrow(const Plan& plan, const Step& step) {
  if (const Read* read = step.as<Read>(); read != nullptr && read->file_count == 1) {
    const InputFile& file = plan.files[read->first_file].input;
    if (compression_of(file.path) == Compression::None && !file.member) return {};
    return formatted("{} is one compressed stream, so all rows wait for the worker that unpacks it",
                     file.name);
  }
  if (const Window* window = step.as<Window>(); window != nullptr && window->keys.empty()) {
    return formatted("`{}` has no keys, so all its rows are one group", plan.nodes[step.node].name);
  }
  return {};
}

StageFacts facts_of(const Plan& plan, const StageGraph& graph, StageId stage, unsigned threads) {
  StageFacts facts{.why_narrow = graph.stages[stage].why_narrow};
  for (const StepId id : graph.members(stage)) {
    facts.nodes.push_back(plan.steps[id].node);
    if (facts.why_narrow.empty() && graph.stage_of[id] == stage)
      facts.why_narrow = why_narrow(plan, plan.steps[id]);
  }
  if (facts.why_narrow.empty() && threads == 1) facts.why_narrow = "the run has one thread";
  if (facts.why_narrow.empty()) facts.width = threads;
  return facts;
}

/// For each node, whether it leads to a Sink.
std::vector<bool> needed_nodes(const Plan& plan, const std::vector<bool>& runs) {
  std::vector<bool> needed(plan.nodes.size());
  for (NodeId id = plan.nodes.size(); id-- > 0;) {
    const PlannedNode& node = plan.nodes[id];
    if (node.kind == NodeKind::Sink) needed[id] = true;
    if (!needed[id]) continue;
    for (const NodeId input : node.inputs) needed[input] = true;
  }
  // A body's nodes are read through their call.
  for (NodeId id = 0; id < plan.nodes.size(); ++id) {
    const PlannedNode& node = plan.nodes[id];
    if (!node.inside || !needed[*node.inside]) continue;
    needed[id] = std::ranges::any_of(node.ports, [&](const auto& port) { return runs[port.step]; });
  }
  return needed;
}

}  // namespace

ReadFacts facts_of(const Read& read, NodeId source, const Plan& plan) {
  ReadFacts facts{.file_count = read.file_count};
  for (const Field& field : read.fields) {
    (read.built.contains(field.id) ? facts.built : facts.only_checked).push_back(field.name);
  }
  for (const Read::PartitionKey& key : read.partition_keys) {
    (read.built.contains(key.field.id) ? facts.built : facts.only_checked)
        .push_back(key.field.name);
  }
  for (const std::size_t file : read.skipped_files) {
    if (plan.files[file].is_model) {
      --facts.file_count;
    } else {
      facts.skipped_files.push_back(plan.files[file].input.name);
    }
  }
  if (read.snapshot && read.snapshot->exists()) facts.version = read.snapshot->version;
  if (const auto* const feed = plan.increment ? plan.increment->feed_of(source) : nullptr) {
    facts.new_files.emplace();
    for (const Increment::NewFile& file : feed->files) facts.new_files->push_back(file.input.name);
  }
  for (const cxl::ExprPtr& filter : read.filters)
    facts.filters.push_back(cxl::to_text(*filter, plan.columns));
  if (const database::QueryTable* table = read.query_table()) {
    facts.query = without_secrets(table->sql());
    facts.requests_order = !read.declared_order.empty();
  }
  return facts;
}

PlanFacts::PlanFacts(const Plan& plan, const ExplainOptions& options)
    : plan(plan),
      options(options),
      graph(options.placement != nullptr ? options.placement->graph : cut_stages(plan)),
      runs(plan.steps.size()),
      reads(plan.nodes.size()),
      estimates(plan.nodes.size()),
      stored_types(plan.nodes.size()) {
  std::map<NodeId, Read> sources;
  for (const StepId id : plan.schedule) {
    runs[id] = true;
    const Step& step = plan.steps[id];
    if (const Read* read = step.as<Read>()) {
      const auto [source, is_first] = sources.try_emplace(step.node, *read);
      if (!is_first) source->second = either_of(*read, source->second);
      reads[step.node] = facts_of(source->second, step.node, plan);
    }
    const Write* const write = step.as<Write>();
    if (write == nullptr || !write->request.options.format->has_schema) continue;
    for (const auto& [name, type] : std::views::zip(write->request.names, write->request.types)) {
      if (name != TableWrite::kDeletes || !write->table)
        stored_types[step.node].emplace_back(name, describe(type));
    }
  }
  is_needed_ = needed_nodes(plan, runs);

  for (StageId stage = 0; stage < graph.stages.size(); ++stage)
    stages.push_back(facts_of(plan, graph, stage, options.threads));
  for (std::size_t i = 0; options.placement != nullptr && i < stages.size(); ++i) {
    stages[i].width = options.placement->stages[i].width;
    stages[i].why_narrow = options.placement->stages[i].why_narrow;
  }
  Survey survey = plan.survey;
  Estimator estimator(plan, survey);
  for (NodeId id = 0; id < plan.nodes.size(); ++id) {
    const std::optional<std::size_t> home = home_of(id);
    for (const PlannedNode::Port& port : plan.nodes[id].ports) {
      const std::optional<double> rows =
          home && runs[port.step] ? estimator.rows(port.step) : std::nullopt;
      if (rows) estimates[id] = estimates[id].value_or(0) + *rows;
    }
    if (home && plan.nodes[id].kind != NodeKind::Composition) stages[*home].nodes.push_back(id);
  }
  for (StageFacts& stage : stages) {
    std::ranges::sort(stage.nodes);
    stage.nodes.erase(std::ranges::unique(stage.nodes).begin(), stage.nodes.end());
  }
}

std::optional<std::size_t> PlanFacts::home_of(NodeId node) const {
  if (!is_needed_[node]) return std::nullopt;
  for (const PlannedNode::Port& port : plan.nodes[node].ports) {
    if (runs[port.step]) return graph.stage_of[port.step];
  }
  return std::nullopt;
}

std::vector<std::string> PlanFacts::key_names(const Crossing& crossing) const {
  std::vector<std::string> names;
  names.reserve(crossing.keys.size());
  for (const ColumnId key : crossing.keys) names.push_back(plain_words(plan.columns[key].name));
  return names;
}

std::string_view crossing_name(Crossing::Kind kind) {
  switch (kind) {
    case Crossing::Kind::Hash: return "hash";
    case Crossing::Kind::Range: return "range";
    case Crossing::Kind::Broadcast: return "broadcast";
    case Crossing::Kind::Gather: return "gather";
  }
  return {};
}

std::vector<Field> shown_fields(const Plan& plan, const PlannedNode::Port& port) {
  const Write* const write = plan.steps[port.step].as<Write>();
  if (write == nullptr) return port.schema.fields;
  std::vector<Field> fields;
  for (std::size_t i = 0; i < write->sources.size(); ++i) {
    if (write->table && write->request.names[i] == TableWrite::kDeletes) continue;
    Type type = write->sources[i].type;
    const std::optional<int> scale = write->sources[i].scale;
    if (scale && type.kind == Kind::Decimal) type.scale = static_cast<std::int8_t>(*scale);
    fields.push_back({write->request.names[i], type});
  }
  fields.insert(fields.end(), write->partition_keys.begin(), write->partition_keys.end());
  return fields;
}

}  // namespace headrace
