#include "inspect/peek.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/paths.h"
#include "column/extras.h"
#include "exec/body/body_operators.h"
#include "exec/demand.h"
#include "exec/execute.h"
#include "exec/in_sequence.h"
#include "plan/bind/bind_graph.h"
#include "plan/bind/wiring.h"
#include "plan/finish.h"
#include "plan/graph.h"
#include "plan/schedule.h"
#include "plan/steps/join.h"
#include "plan/steps/read.h"
#include "plan/steps/write.h"

namespace headrace {
namespace {

constexpr std::uint64_t kFirstSample = 1000;
constexpr std::uint64_t kLastSample = 1'000'000;

[[noreturn]] void raise_unknown(std::string_view at, std::span<const std::string> names) {
  Diagnostic::error("E004", formatted("`--at` names `{}`, which is not a node or an output of one",
                                      printable(at)))
      .suggest(at, names)
      .raise();
}

/// The nodes that lead to `at`, so that a fault or a missing file elsewhere does not matter.
Graph prefix_of(const Graph& whole, std::string_view at) {
  std::map<std::string_view, const Node*> nodes;
  std::vector<std::string> names;
  for (const Node& node : whole.nodes) {
    nodes.emplace(node.name.text, &node);
    names.push_back(node.name.text);
  }
  const std::string_view last = split_reference(at).first;
  if (!nodes.contains(last)) raise_unknown(at, names);
  std::set<std::string_view> kept;
  for (std::vector open = {last}; !open.empty();) {
    const auto found = nodes.find(open.back());
    open.pop_back();
    if (found == nodes.end() || !kept.insert(found->first).second) continue;
    for (const Name& input : found->second->inputs)
      open.push_back(split_reference(input.text).first);
  }

  Graph prefix{whole.settings, whole.variables};
  for (const Node& node : whole.nodes) {
    if (kept.contains(node.name.text)) prefix.nodes.push_back(node);
  }
  if (!std::holds_alternative<SinkSpec>(nodes[last]->spec)) {
    // Only a graph with a Sink can be bound.
    const auto first = std::ranges::min_element(
        prefix.nodes, {}, [](const Node& node) { return node.inputs.size(); });
    prefix.nodes.push_back({{"(peek)"},
                            {first->name},
                            SinkSpec{.path = {"/dev/null"}, .write = {.format = Format::Csv}}});
  }
  // A sample says nothing about the rate of failures.
  ErrorSettings& errors = prefix.settings.errors;
  errors.type_error_threshold.reset();
  errors.dead_letters.limit = {};
  errors.dead_letters.per_source.clear();
  return prefix;
}

/// The rows to show.
struct Target {
  StepId step = 0;
  std::vector<Field> fields;
  std::optional<ColumnId> extras;
  std::vector<std::string> skipped_extras;
  /// A Sink's columns that show an undeclared one, by the name of that.
  std::map<std::string, std::string, std::less<>> renamed_extras;
};

Target target_of(const Plan& plan, const PlannedNode::Port& port) {
  const Write* write = plan.steps[port.step].as<Write>();
  if (write == nullptr) {
    const Field* extras = port.schema.find_hidden(hidden_name::kExtras);
    return {port.step, port.schema.fields, extras ? std::optional(extras->id) : std::nullopt};
  }
  Target target{plan.steps[port.step].inputs[0], {}, write->extras, write->request.skipped_extras};
  for (std::size_t i = 0; i < write->sources.size(); ++i) {
    const Write::Source& source = write->sources[i];
    const std::string& name = write->request.names[i];
    if (source.id) {
      target.fields.push_back({name, plan.columns[*source.id].type, *source.id});
    } else {
      target.renamed_extras.emplace(source.undeclared.text, name);
    }
  }
  return target;
}

Target find_target(const Plan& plan, std::string_view at) {
  std::vector<std::string> names;
  std::vector<std::string> own_ports;
  for (const PlannedNode& node : plan.nodes) {
    for (const PlannedNode::Port& port : node.ports) {
      const std::string name = port.name.empty() ? node.name : node.name + "." + port.name;
      if (name == at || (node.name == at && node.ports.size() == 1)) return target_of(plan, port);
      if (node.name == at) own_ports.push_back(name);
      if (split_reference(name).first == split_reference(at).first) names.push_back(name);
    }
  }
  if (own_ports.empty()) raise_unknown(at, names);
  Diagnostic::error("E004", formatted("name the output of `{}` that is meant", printable(at)))
      .help(formatted("it has {}", printable(join(own_ports), 1000)))
      .raise();
}

/// Keeps the first rows.
class Collector {
 public:
  Collector(const Target& target, std::uint64_t most, Table& table)
      : target_(target), most_(most), table_(table) {
    table_ = {};
    for (const Field& field : target.fields)
      table_.columns.push_back({field.name, type_name(field.type)});
  }

  void operator()(const Batch& batch) {
    for (Row row = 0; row < batch.size() && table_.rows.size() < most_; ++row) {
      std::vector<Value>& values = table_.rows.emplace_back();
      for (const Field& field : target_.fields) values.push_back(batch[field.id].value(row));
      if (!target_.extras || batch[*target_.extras].is_null(row)) continue;
      for_each_extra(
          batch[*target_.extras].values<Text>()[row],
          [&](std::string_view name, Text text) { add_extra(name, Value(text), values); },
          [&](std::string_view name, Value value) { add_extra(name, std::move(value), values); });
    }
  }

 private:
  void add_extra(std::string_view name, Value value, std::vector<Value>& row) {
    if (const auto renamed = target_.renamed_extras.find(name);
        renamed != target_.renamed_extras.end()) {
      name = renamed->second;
    } else if (std::ranges::contains(target_.skipped_extras, name)) {
      return;
    }
    const std::size_t column =
        std::ranges::find(table_.columns, name, &Table::Heading::name) - table_.columns.begin();
    if (column < target_.fields.size()) return;
    if (column == table_.columns.size())
      table_.columns.push_back({std::string(name), "undeclared"});
    row.resize(table_.columns.size());
    row[column] = std::move(value);
  }

  const Target& target_;
  std::uint64_t most_;
  Table& table_;
};

/// With only the first rows of its lookup table, a Combine would miss matches that a run finds.
void widen_build_sides(Plan& plan) {
  const std::vector<StepId> steps = live_steps(plan);
  std::vector<bool> is_built(plan.steps.size());
  for (auto id = steps.rbegin(); id != steps.rend(); ++id) {
    const Step& step = plan.steps[*id];
    for (std::size_t input = 0; input < step.inputs.size(); ++input) {
      if (is_built[*id] || (step.as<Join>() != nullptr && input != Join::kDriver))
        is_built[step.inputs[input]] = true;
    }
    if (Read* read = step.as<Read>(); read != nullptr && is_built[*id])
      read->sample_rows = std::max(*read->sample_rows, kLastSample);
  }
}

void note_coverage(const Plan& plan, const RunResult& run, PeekResult& result) {
  std::vector<bool> is_cut(plan.steps.size());
  for (const StepId id : plan.schedule) {
    const Step& step = plan.steps[id];
    const std::string& name = plan.nodes[step.node].name;
    if (const Read* read = step.as<Read>()) {
      std::uint64_t rows = 0;
      for (std::size_t i = 0; i < read->file_count; ++i)
        rows += run.file_rows[read->first_file + i];
      is_cut[id] = rows >= *read->sample_rows;
      result.sources.push_back({name, rows, !is_cut[id]});
    }
    for (std::size_t input = 0; input < step.inputs.size(); ++input) {
      if (!is_cut[step.inputs[input]]) continue;
      is_cut[id] = true;
      const std::string_view type = plan.nodes[step.node].type;
      const bool needs_all = step.operation->crossing(input) || type == "aggregate";
      if (needs_all && !std::ranges::contains(result.partial_nodes, name))
        result.partial_nodes.push_back(name);
    }
  }
}

Plan plan_sample(const Graph& prefix, const PeekRequest& request, std::uint64_t sample,
                 Target& target, Table& table) {
  PlanOptions planning = request.planning;
  planning.sample_rows = sample;
  Plan plan = bind_graph(prefix, planning);
  target = find_target(plan, request.at);

  Demand demand;
  ColumnSet& columns = demand.columns.emplace_back();
  for (const Field& field : target.fields) columns.insert(field.id);
  if (target.extras) columns.insert(*target.extras);
  demand.make_operator = [&target, &table, most = request.rows](Run&, const Step&) {
    return make_in_sequence(Collector(target, most, table));
  };
  replace_sinks(plan, std::move(demand), {target.step});
  if (!request.planning.sample_rows) widen_build_sides(plan);
  finish_plan(plan, planning.rewrite);
  return plan;
}

}  // namespace

Graph nodes_leading_to(const Graph& graph, std::string_view at) { return prefix_of(graph, at); }

PeekResult peek(const Graph& graph, const PeekRequest& request, RunOptions options) {
  const Graph prefix = prefix_of(graph, request.at);
  options.discard_outputs = true;
  std::vector<Diagnostic> warnings;
  const auto warn =
      std::exchange(options.warn, [&](const Diagnostic& warning) { warnings.push_back(warning); });

  const std::optional<std::uint64_t> fixed = request.planning.sample_rows;
  for (std::uint64_t sample = fixed.value_or(std::max(request.rows, kFirstSample));; sample *= 10) {
    PeekResult result;
    Target target;
    const Plan plan = plan_sample(prefix, request, sample, target, result.table);
    warnings.clear();
    const RunResult run = execute(plan, options);
    result.rows = run.rows_out[plan.steps[plan.schedule.back()].inputs.front()];
    for (std::vector<Value>& row : result.table.rows) row.resize(result.table.columns.size());
    result.dead_letters = run.dead_letters;
    note_coverage(plan, run, result);

    const bool can_read_again =
        !has_impure_body(plan) && std::ranges::none_of(plan.files, [](const PlannedFile& file) {
          return is_stream(file.input.path);
        });
    if (!fixed && can_read_again && result.table.rows.size() < request.rows &&
        sample < kLastSample &&
        !std::ranges::all_of(result.sources, &PeekResult::Source::read_whole)) {
      continue;
    }
    for (const Diagnostic& warning : warnings) {
      if (warn) warn(warning);
    }
    return result;
  }
}

}  // namespace headrace
