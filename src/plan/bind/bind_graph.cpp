#include "plan/bind/bind_graph.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "base/clock.h"
#include "base/uuid.h"
#include "column/calendar.h"
#include "column/print.h"
#include "plan/bind/binder.h"
#include "plan/bind/output_paths.h"
#include "plan/graph.h"
#include "plan/increment/increment.h"
#include "plan/lineage.h"
#include "plan/steps/pass_through.h"

namespace headrace {
namespace {

/// Rows are pushed from step to step by recursion.
constexpr std::size_t kMaxNodes = 5000;

Outputs as_outputs(Outputs outputs) { return outputs; }
Outputs as_outputs(Stream stream) { return {{"", std::move(stream)}}; }

void check_port(const Binder& call, const CompositionSpec::Port& port, const Name& reference,
                const Schema& given) {
  for (const ColumnSpec& column : port.schema) {
    const Field* field = given.find(column.name.text);
    const Kind wanted = column.column_type().kind;
    if (field != nullptr && (wanted == Kind::Any || field->type.kind == wanted ||
                             field->type.kind == Kind::Any || field->type.kind == Kind::Null)) {
      continue;
    }
    Diagnostic::error(
        "E102", formatted("port `{}` of `{}` needs `{}` as {}, but `{}` {}", port.name.text,
                          call.name(), column.name.text, kind_name(wanted), reference.text,
                          field == nullptr ? std::string("has no such field")
                                           : formatted("has it as {}", type_name(field->type))))
        .at(reference.span)
        .note("the port is declared here", column.name.span)
        .raise();
  }
}

/// Binds the nodes of a pipeline, or of one call of a composition.
class BodyBinder {
 public:
  BodyBinder(Plan& plan, const PlanOptions& options, Binder::Constants constants,
             std::optional<NodeId> call)
      : plan_(plan), options_(options), constants_(std::move(constants)), call_(call) {}

  void add_port(const Name& name, NodeId from, Stream stream) {
    ports_.push_back(name);
    bound_[name.text] = {from, as_outputs(std::move(stream)), {true}};
  }

  void bind(std::span<const Node> nodes) {
    for (const std::size_t index : binding_sequence(nodes, ports_)) bind(nodes[index]);
  }

  const Outputs& outputs_of(const Name& node) const { return bound_.at(node.text).outputs; }

  /// The node and the rows that a reference names. A bare Route gives the branch `own_name`.
  std::pair<NodeId, Stream> read(const Name& reference, std::string_view own_name = {}) {
    auto [name, port] = split_reference(reference.text);
    const auto found = bound_.find(name);
    if (found == bound_.end()) {
      Diagnostic::error("E004", formatted("no node is called `{}`", printable(name)))
          .at(reference.span)
          .raise();
    }
    Bound& from = found->second;
    const NodeKind kind = plan_.nodes[from.node].kind;
    if (kind == NodeKind::Sink) {
      Diagnostic::error("E449", formatted("`{}` is a Sink, so no node can read it", name))
          .at(reference.span)
          .raise();
    }
    std::vector<std::string> choices;
    for (std::size_t i = 0; i < from.outputs.size(); ++i) {
      const auto& [each, stream] = from.outputs[i];
      const bool implied = kind == NodeKind::Route ? each == own_name : from.outputs.size() == 1;
      if (each == port || (port.empty() && implied)) {
        from.read[i] = true;
        return {from.node, stream};
      }
      choices.push_back(each.empty() ? std::string(name) : formatted("{}.{}", name, each));
    }
    Diagnostic::error("E004", port.empty()
                                  ? formatted("name the output of `{}` that is meant", name)
                                  : formatted("`{}` has no output `{}`", name, printable(port)))
        .at(reference.span)
        .suggest(port.empty() ? "" : reference.text, choices)
        .raise();
  }

  void warn_of_unread_rows() const {
    for (const auto& [name, each] : bound_) {
      const PlannedNode& node = plan_.nodes[each.node];
      if (node.kind == NodeKind::Sink) continue;
      const auto warn = [&](std::string message) {
        plan_.warnings.push_back(Diagnostic::warning("W600", std::move(message)).at(node.span));
      };
      if (!std::ranges::contains(each.read, true)) {
        warn(formatted("no node reads `{}`, so it is not run", node.name));
        continue;
      }
      for (std::size_t i = 0; i < each.outputs.size(); ++i) {
        if (each.read[i]) continue;
        const std::string& port = each.outputs[i].first;
        warn(formatted("no node reads `{}{}{}`, so the rows sent there count as filtered",
                       node.name, port.empty() ? "" : ".", port));
      }
    }
  }

 private:
  struct Bound {
    NodeId node = 0;
    Outputs outputs;
    std::vector<bool> read;
  };

  /// Of the rows that leave a node by one of its ports.
  std::uint64_t fingerprint_at(NodeId from, const Stream& stream) const {
    const auto& ports = plan_.nodes[from].ports;
    const auto port = std::ranges::find(ports, stream.step, &PlannedNode::Port::step);
    return mixed_fingerprint(plan_.nodes[from].fingerprint,
                             delta::stable_hash(port != ports.end() ? port->name : ""));
  }

  void bind(const Node& node) {
    if (plan_.nodes.size() == kMaxNodes) {
      Diagnostic::error("E446",
                        formatted("the pipeline has more than the limit of {}, counting those in "
                                  "each call of a composition",
                                  counted(kMaxNodes, "node")))
          .at(node.name.span)
          .raise();
    }
    PlannedNode planned{
        .name = call_ ? plan_.nodes[*call_].name + "." + node.name.text : node.name.text,
        .kind = node.kind(),
        .span = node.name.span,
        .inside = call_,
        .fingerprint = node.fingerprint};
    std::vector<Stream> inputs;
    for (const Name& reference : node.inputs) {
      auto [from, stream] = read(reference, planned.kind == NodeKind::Sink ? node.name.text : "");
      planned.inputs.push_back(from);
      planned.fingerprint = mixed_fingerprint(planned.fingerprint, fingerprint_at(from, stream));
      inputs.push_back(std::move(stream));
    }
    const NodeId id = plan_.nodes.size();
    plan_.nodes.push_back(std::move(planned));

    const Binder binder(plan_, options_, constants_, id);
    Outputs outputs = std::visit(
        [&](const auto& spec) { return bind_spec(binder, node, spec, std::move(inputs)); },
        node.spec);
    for (const auto& [port, stream] : outputs) {
      plan_.nodes[id].ports.push_back({port, stream.step, stream.schema});
      if (options_.rewrite) continue;
      for (const Field& field : stream.schema.fields)
        plan_.steps[stream.step].written.insert(field.id);
    }
    if (!outputs.empty()) plan_.nodes[id].order = outputs.front().second.order;
    std::vector<bool> read(outputs.size());
    bound_[node.name.text] = {id, std::move(outputs), std::move(read)};
  }

  template <class Spec>
  Outputs bind_spec(const Binder& binder, const Node& node, const Spec& spec,
                    std::vector<Stream>&& inputs) {
    if constexpr (std::is_same_v<Spec, SourceSpec>) {
      return as_outputs(bind_node(binder, spec));
    } else if constexpr (std::is_same_v<Spec, CompositionSpec>) {
      return bind_call(binder, node, spec, std::move(inputs));
    } else if constexpr (AnyOf<Spec, MergeSpec, CombineSpec, SqlSpec>) {
      return as_outputs(bind_node(binder, spec, std::ranges::to<std::vector<Relation>>(inputs)));
    } else {
      HEADRACE_CHECK(inputs.size() == 1);
      return as_outputs(bind_node(binder, spec, std::move(inputs.front())));
    }
  }

  Outputs bind_call(const Binder& call, const Node& node, const CompositionSpec& spec,
                    std::vector<Stream> inputs) {
    Binder::Constants constants = constants_;
    std::erase_if(constants, [](const auto& each) { return each.first.starts_with("$config."); });
    const auto note = [&](std::uint64_t part) { call.node().fingerprint += part; };
    for (const auto& [name, value] : spec.config) {
      constants.emplace_back("$config." + name, value);
      note(delta::stable_hash(name + '=' + to_json(value)));
    }

    BodyBinder body(plan_, options_, std::move(constants), call.node_id());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      check_port(call, spec.inputs[i], node.inputs[i], inputs[i].schema);
      body.add_port(spec.inputs[i].name, call.node().inputs[i], std::move(inputs[i]));
    }
    body.bind(spec.body);
    Outputs outputs;
    for (const auto& [port, reference] : spec.outputs) {
      auto [from, stream] = body.read(reference);
      note(mixed_fingerprint(delta::stable_hash(port.text), fingerprint_at(from, stream)));
      outputs.emplace_back(port.text, std::move(stream)).second.emitted.clear();
    }
    body.warn_of_unread_rows();
    return outputs;
  }

  Plan& plan_;
  const PlanOptions& options_;
  Binder::Constants constants_;
  std::optional<NodeId> call_;
  std::vector<Name> ports_;
  std::map<std::string, Bound, std::less<>> bound_;
};

/// Refuses error settings that contradict each other or the Sources.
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

/// A plan with the run's settings, instant and ids, and no node yet.
Plan empty_plan(const Graph& graph, const PlanOptions& options) {
  // To the microsecond, as most stores of timestamps are.
  const std::int64_t nanos = wall_clock_nanos() / 1000 * 1000;
  Plan plan{.settings = graph.settings,
            .now = options.now.value_or(DateTime{nanos / kNanosPerSecond, nanos % kNanosPerSecond}),
            .run_id = options.run_id.empty() ? UuidSeries().first() : options.run_id};
  plan.batch_id = options.batch_id.empty() ? plan.run_id : options.batch_id;
  if (options.survey != nullptr) plan.survey = {options.survey->answers, /*is_closed=*/true};
  return plan;
}

Binder::Constants run_constants(const Graph& graph, const Plan& plan) {
  const DateTime now = plan.now;
  Binder::Constants constants = {{"now", Value(now)},
                                 {"$pipeline.name", Value(graph.settings.name)},
                                 {"$pipeline.start_time", Value(now)},
                                 {"$pipeline.execution_id", Value(plan.run_id)},
                                 {"$pipeline.batch_id", Value(plan.batch_id)},
                                 {"$source.ingestion_timestamp", Value(now)}};
  for (const auto& [name, value] : graph.variables) constants.emplace_back("$vars." + name, value);
  return constants;
}

/// Gives the shape's columns ids of this plan.
void adopt(RowShape& shape, ColumnCatalog& columns) {
  std::map<ColumnId, ColumnId> ids;
  const auto adopted = [&](Field field) {
    const auto [known, is_new] = ids.try_emplace(field.id);
    if (is_new) known->second = columns.add(field.name, field.type).id;
    field.id = known->second;
    return field;
  };
  for (const Field& field : std::exchange(shape.schema.fields, {}))
    shape.schema.fields.push_back(adopted(field));
  for (Field& field : shape.schema.hidden) field = adopted(field);
  for (SortKey& key : shape.order.keys) {
    const auto known = ids.find(key.column);
    key.column = known != ids.end() ? known->second : columns.add("", {}).id;
  }
}

}  // namespace

std::vector<std::pair<std::string, RowShape>> bind_alone(const Graph& graph,
                                                         std::span<RowShape> inputs, Plan& plan) {
  HEADRACE_CHECK(graph.nodes.size() == 1 && graph.nodes[0].inputs.size() == inputs.size());
  const Node& node = graph.nodes[0];
  const PlanOptions options;
  plan = empty_plan(graph, options);
  if (!inputs.empty()) plan.columns = ColumnCatalog(inputs.front().columns);
  BodyBinder binder(plan, options, run_constants(graph, plan), std::nullopt);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (i > 0) adopt(inputs[i], plan.columns);
    plan.nodes.push_back({.name = node.inputs[i].text, .kind = NodeKind::Source});
    plan.steps.push_back({i, {}, std::make_shared<Hold>("never")});
    Stream rows{{.step = i, .schema = inputs[i].schema, .order = inputs[i].order}};
    rows.order.per_file = false;
    binder.add_port(node.inputs[i], i, std::move(rows));
  }
  binder.bind(graph.nodes);
  std::vector<std::pair<std::string, RowShape>> ports;
  for (const auto& [port, rows] : binder.outputs_of(node.name)) {
    ports.emplace_back(port, RowShape{rows.schema, rows.order, plan.columns.all()});
  }
  return ports;
}

cxl::Scope scope_alone(const Graph& graph, const RowShape& rows, ColumnCatalog& columns) {
  columns = ColumnCatalog(rows.columns);
  return {.columns = columns, .row = rows.schema, .constants = run_constants(graph, {})};
}

Plan bind_graph(const Graph& graph, const PlanOptions& options, bool will_write) {
  Plan plan = empty_plan(graph, options);
  if (will_write) begin_increment(graph, options, plan);
  BodyBinder pipeline(plan, options, run_constants(graph, plan), std::nullopt);
  try {
    pipeline.bind(graph.nodes);
  } catch (const Error&) {
    if (!plan.increment || !plan.increment->lacks_columns || !plan.increment->is_idle()) throw;
    plan.nodes.clear();
    plan.steps.clear();
    plan.files.clear();
    plan.missing_inputs.clear();
    return plan;
  }
  if (!std::ranges::contains(plan.nodes, NodeKind::Sink, &PlannedNode::kind)) {
    Diagnostic::error("E449", "the pipeline has no Sink, so it would write nothing")
        .help("add a node of `type: sink`")
        .raise();
  }
  trace_undeclared_columns(plan);
  pipeline.warn_of_unread_rows();
  check_error_handling(graph);
  if (options.files == nullptr) check_output_paths(plan);
  if (plan.increment) finish_increment(graph, plan);
  return plan;
}

}  // namespace headrace
