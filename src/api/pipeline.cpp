#include "headrace/pipeline.h"

#include <algorithm>

#include "api/describe.h"
#include "api/files.h"
#include "api/job.h"
#include "base/paths.h"
#include "dialect/document.h"
#include "plan/bind/wiring.h"
#include "plan/steps/write.h"

namespace headrace::api {
namespace {

using Nodes = std::vector<NodePtr>;

bool is_sink(const NodePtr& node) { return node->kind == NodeKind::Sink; }

NodePtr only_sink(const Nodes& nodes) {
  std::vector<std::string> names;
  for (const NodePtr& node : nodes) {
    if (is_sink(node)) names.push_back(node->name);
  }
  if (names.size() == 1) return *std::ranges::find_if(nodes, is_sink);
  Diagnostic::error("E004", formatted("the pipeline has {}, so name the step that is meant",
                                      counted(names.size(), "Sink")))
      .suggest("", names)
      .raise();
}

/// A Transform that gives the columns that `write` does.
TransformSpec written_columns(const Description& call, const Write& write, const Schema& input) {
  TransformSpec spec;
  ColumnSet written;
  for (std::size_t i = 0; i < write.sources.size(); ++i) {
    const auto field = std::ranges::find(input.fields, write.sources[i].id, &Field::id);
    if (field == input.fields.end()) continue;
    written.insert(field->id);
    spec.select.push_back({call.name(write.request.names[i]), call.name(field->name)});
  }
  for (const Field& key : write.partition_keys) {
    written.insert(key.id);
    spec.select.push_back({call.name(key.name), call.name(key.name)});
  }
  if (!write.extras) return spec;
  // A `select` would leave out the undeclared columns.
  for (TransformSpec::Alias& alias : std::exchange(spec.select, {})) {
    if (alias.output.text != alias.input.text) spec.rename.push_back(std::move(alias));
  }
  for (const Field& field : input.fields) {
    if (!written.contains(field.id)) spec.drop.push_back(call.name(field.name));
  }
  return spec;
}

/// The rows of a Sink's input, with the columns and in the order that it writes.
NodeOutput as_written(const Description& call, const FrameNode& sink) {
  NodeOutput rows = sink.inputs.front().from;
  const Graph graph = read_alone(sink).graph;
  RowShape input = rows.rows().shape;
  Plan plan;
  bind_alone(graph, {&input, 1}, plan);
  const std::vector<SortField>& order = std::get<SinkSpec>(graph.nodes.front().spec).sort_order;
  if (!order.empty()) rows = call.add(SortSpec{order}, {{rows}});
  return call.add(written_columns(call, *plan.steps.back().as<Write>(), input.schema), {{rows}});
}

}  // namespace

Pipeline Frame::sink(std::string path, std::string format, Map settings, const Place& at) const {
  return describe<Pipeline, PipelineState>(
      format.empty() ? "write" : "write_" + format, at, [&](const Description& call) {
        format = add_sink_defaults(path, format, settings);
        expose_unknown_keys("sink", settings);
        expand_settings(settings, dialect::is_write_option);
        settings.insert(settings.begin(),
                        {{"path", path}, {"type", format.empty() ? Value() : Value(format)}});
        return Nodes{call.add(NodeKind::Sink, std::move(settings), output_of(*this)).node};
      });
}

Pipeline::Pipeline(std::shared_ptr<const PipelineState> state) : state_(std::move(state)) {}

Pipeline::Pipeline(const std::vector<Pipeline>& parts)
    : Pipeline(describe<Pipeline, PipelineState>("run", {}, [&](const Description& /*call*/) {
        if (parts.empty()) Diagnostic::error("E451", "there is no output to write").raise();
        Nodes nodes;
        for (const Pipeline& part : parts) {
          const Nodes& own = nodes_of(*part.state_);
          nodes.insert(nodes.end(), own.begin(), own.end());
        }
        return nodes;
      })) {}

Result<void> Pipeline::check() const {
  return state_->nodes.transform([](const Nodes& /*nodes*/) {});
}

Pipeline Pipeline::named(std::string name, const Place& at) const {
  return describe<Pipeline, PipelineState>("named", at, [&](const Description& /*call*/) {
    Nodes nodes = nodes_of(*state_);
    const NodePtr sink = only_sink(nodes);
    std::ranges::replace(nodes, sink, renamed(*sink, std::move(name)));
    return nodes;
  });
}

std::vector<std::string> Pipeline::steps() const {
  std::vector<std::string> names;
  if (!state_->nodes) return names;
  for (const JobNode& each : name_nodes(*state_->nodes)) names.push_back(each.name);
  return names;
}

Frame Pipeline::frame(const std::string& name, const Place& at) const {
  return describe("rows", at, [&](const Description& call) -> NodeOutput {
    if (name.empty()) return as_written(call, *only_sink(nodes_of(*state_)));
    const auto [wanted, port] = split_reference(name);
    for (const auto& [each, node, references] : name_nodes(nodes_of(*state_))) {
      if (each != wanted) continue;
      if (is_sink(node)) return as_written(call, *node);
      return {node, NodeOutput{node, std::string(port)}.rows().name};
    }
    Diagnostic::error("E004", formatted("no step is called `{}`", printable(wanted)))
        .suggest(wanted, steps())
        .raise();
  });
}

}  // namespace headrace::api
