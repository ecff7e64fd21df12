#include "inspect/peek.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "column/decimal.h"
#include "column/extras.h"
#include "column/nested.h"
#include "column/type_spelling.h"
#include "exec/body/body_operators.h"
#include "exec/execute.h"
#include "exec/in_sequence.h"
#include "plan/bind/bind_graph.h"
#include "plan/declared_value.h"
#include "plan/explain/facts.h"
#include "plan/graph.h"
#include "plan/sample.h"
#include "plan/schedule.h"
#include "plan/steps/read.h"
#include "plan/steps/write.h"
#include "storage/file_system.h"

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

/// The rows to show.
struct Target {
  StepId step = 0;
  std::vector<Field> fields;
  std::optional<ColumnId> extras;
  std::vector<std::string> skipped_extras;
  /// A Sink's columns that show an undeclared one, by the name of that.
  std::map<std::string, std::string, std::less<>> renamed_extras;
  /// The columns whose values a Sink's `schema` changes, by the index of their field.
  std::map<std::size_t, const Write::Source*> shaped;
};

Target target_of(const Plan& plan, const PlannedNode::Port& port) {
  const Write* write = plan.steps[port.step].as<Write>();
  if (write == nullptr) {
    const Field* extras = port.schema.find_hidden(hidden_name::kExtras);
    return {port.step, port.schema.fields, extras ? std::optional(extras->id) : std::nullopt};
  }
  Target target{plan.steps[port.step].inputs[0], {}, write->extras, write->request.skipped_extras};
  const std::vector<Field> shown = shown_fields(plan, port);
  for (std::size_t i = 0; i < write->sources.size(); ++i) {
    const Write::Source& source = write->sources[i];
    const std::string& name = write->request.names[i];
    if (source.id) {
      if (source.scale || source.declared) target.shaped.emplace(target.fields.size(), &source);
      target.fields.push_back({name, shown[i].type, *source.id});
    } else {
      target.renamed_extras.emplace(source.undeclared.text, name);
    }
  }
  for (const Field& key : write->partition_keys) target.fields.push_back(key);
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

/// A value that the Sink would refuse is shown as it arrives.
Value as_written(Value value, const Write::Source& source) {
  if (source.declared) value = as_declared(value, *source.declared).value_or(value);
  if (!source.scale || value.kind() != Kind::Decimal) return value;
  return Value(decimal::round(value.as<Decimal>(), *source.scale));
}

/// Puts the value of an undeclared column in the table's last row, unless the target hides it.
void add_extra(const Target& target, std::string_view name, Value value, Table& table) {
  if (const auto renamed = target.renamed_extras.find(name);
      renamed != target.renamed_extras.end()) {
    name = renamed->second;
  } else if (std::ranges::contains(target.skipped_extras, name)) {
    return;
  }
  const std::size_t column =
      std::ranges::find(table.columns, name, &Table::Heading::name) - table.columns.begin();
  if (column < target.fields.size()) return;
  if (column == table.columns.size()) table.columns.push_back({std::string(name), "undeclared"});
  table.rows.back().resize(table.columns.size());
  table.rows.back()[column] = std::move(value);
}

void add_row(const Target& target, const Batch& batch, Row row, Table& table) {
  std::vector<Value>& values = table.rows.emplace_back();
  for (const Field& field : target.fields)
    values.push_back(shown_value(batch[field.id], row, field.type));
  for (const auto& [field, source] : target.shaped)
    values[field] = as_written(values[field], *source);
  if (!target.extras || batch[*target.extras].is_null(row)) return;
  const auto add = [&](std::string_view name, const auto& value) {
    add_extra(target, name, Value(value), table);
  };
  for_each_extra(batch[*target.extras].values<Text>()[row], add, add);
}

/// Null unless `node` is a Source that the plan reads.
const Step* read_of(const Plan& plan, std::span<const StepId> steps, std::string_view node) {
  const auto found = std::ranges::find_if(steps, [&](StepId id) {
    return plan.steps[id].as<Read>() != nullptr && plan.nodes[plan.steps[id].node].name == node;
  });
  return found == steps.end() ? nullptr : &plan.steps[*found];
}

/// Makes the Source `at` filter and skip as it does in `whole`. The two plans agree on the names of
/// its columns, but not on their ids.
void read_as_in(const Plan& whole, std::string_view at, Plan& plan, Target& target) {
  const Step* const model_step = read_of(whole, whole.schedule, at);
  if (model_step == nullptr) return;
  const Read& model = *model_step->as<Read>();
  const Step& step = *read_of(plan, live_steps(plan), at);
  Read& read = *step.as<Read>();
  const Schema& schema = plan.nodes[step.node].ports.front().schema;
  const std::vector<Field>& shown = whole.nodes[model_step->node].ports.front().schema.fields;
  const auto own_field = [&](ColumnId id) {
    const std::string& name = whole.columns[id].name;
    const Field* const field =
        std::ranges::contains(shown, id, &Field::id) ? schema.find(name) : schema.find_hidden(name);
    HEADRACE_CHECK(field != nullptr);
    return *field;
  };

  for (const cxl::ExprPtr& filter : model.filters) {
    const ColumnSet tested = cxl::columns_read(*filter);
    read.filters.push_back(cxl::substitute(filter, [&](ColumnId id) {
      return tested.contains(id) ? cxl::column(own_field(id)) : nullptr;
    }));
  }
  // A run may read only the new ones.
  if (!whole.increment) {
    for (const std::size_t file : model.skipped_files)
      read.skipped_files.push_back(read.first_file + file - model.first_file);
  }
  ColumnSet built;
  for (const ColumnId id : model.built) built.insert(own_field(id).id);
  std::erase_if(target.fields, [&](const Field& field) { return !built.contains(field.id); });
  if (target.extras && !built.contains(*target.extras)) target.extras.reset();
}

void note_coverage(const Plan& plan, const RunResult& run, PeekResult& result) {
  const std::vector<SampleEffect> effects = sample_effects(plan, run.cut_sources);
  for (const StepId id : plan.schedule) {
    const Step& step = plan.steps[id];
    const std::string& name = plan.nodes[step.node].name;
    if (const Read* read = step.as<Read>()) {
      std::uint64_t rows = 0;
      for (std::size_t i = 0; i < read->file_count; ++i)
        rows += run.file_rows[read->first_file + i];
      result.sources.push_back({name, rows, !effects[id].is_cut});
    }
    if (effects[id].is_partial && !std::ranges::contains(result.partial_nodes, name))
      result.partial_nodes.push_back(name);
  }
}

Plan plan_sample(const Graph& prefix, const PeekRequest& request, std::uint64_t sample,
                 Target& target, Table& table) {
  PlanOptions planning = request.planning;
  if (!request.reads_all) planning.sample_rows = sample;
  Plan plan = bind_graph(prefix, planning);
  target = find_target(plan, request.at);
  if (request.as_read_in != nullptr) read_as_in(*request.as_read_in, request.at, plan, target);

  Demand demand;
  ColumnSet& columns = demand.columns.emplace_back();
  for (const Field& field : target.fields) columns.insert(field.id);
  if (target.extras) columns.insert(*target.extras);
  demand.make_operator = [&target, &table, limit = request.rows](Run&, const Step&) {
    table = {};
    for (const Field& field : target.fields)
      table.columns.push_back({field.name, spelling_of(field.type)});
    return make_in_sequence([&target, &table, limit](const Batch& batch) {
      for (Row row = 0; row < batch.size() && table.rows.size() < limit; ++row)
        add_row(target, batch, row, table);
    });
  };
  replace_sinks(plan, std::move(demand), {target.step});
  finish_plan(plan, planning.rewrite);
  return plan;
}

}  // namespace

/// The other nodes are left out so that a fault or a missing file there does not matter.
Graph nodes_leading_to(const Graph& whole, std::string_view at) {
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
    prefix.nodes.push_back({{"(peek)"}, {first->name}, SinkSpec{.path = {"/dev/null"}}});
  }
  // They may name Sources that are left out.
  prefix.settings.errors.dead_letters.per_source.clear();
  return prefix;
}

PeekResult peek(const Graph& graph, const PeekRequest& request, RunOptions options) {
  const Graph prefix = nodes_leading_to(graph, request.at);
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
    if (!fixed && !request.reads_all && can_read_again && result.table.rows.size() < request.rows &&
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
