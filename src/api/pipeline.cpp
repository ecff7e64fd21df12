// Pipelines: the Sinks that frames describe, and pipeline files loaded as the nodes of frames.

#include <algorithm>
#include <map>
#include <ranges>

#include "api/describe.h"
#include "api/files.h"
#include "api/job.h"
#include "base/address.h"
#include "base/paths.h"
#include "dialect/document.h"
#include "headrace/pipeline.h"
#include "plan/graph.h"
#include "plan/steps/write.h"
#include "storage/file_system.h"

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

void set_variables(const Map& values, Yaml& document) {
  for (const auto& [name, value] : values) {
    Yaml* const pipeline = find(document, "pipeline");
    Yaml* const declared = pipeline != nullptr ? find(*pipeline, "vars") : nullptr;
    if (Yaml* variable = declared != nullptr ? find(*declared, name) : nullptr) {
      put(*variable, "default", to_yaml_tree(value, variable->span));
      continue;
    }
    std::vector<std::string> names;
    for (const Yaml::Entry& entry : document["pipeline"]["vars"].entries)
      names.push_back(entry.key.text);
    Diagnostic::error("E447", formatted("`vars` sets `{}`, which `pipeline.vars` does not declare",
                                        printable(name)))
        .suggest(name, names)
        .raise();
  }
}

/// Turns the nodes of a checked document into those of frames.
class Loader {
 public:
  Loader(const std::string& path, const LoadRequest& request, Place at) : at_(std::move(at)) {
    refuse_address(path, "a pipeline file");
    refuse_address(request.base_dir, "the base folder");
    const std::string here = working_directory();
    const std::string file = path_in(here, path);
    const StatusOrError status = file_status(file, Access::Definition);
    if (!status && status.error() == std::errc::no_such_file_or_directory) {
      Diagnostic::error("E216", formatted("there is no file {}", printable(path, 1000))).raise();
    }
    auto settings = std::make_shared<PipelineSettings>(dialect::read_document(file, {}));
    settings->base_dir = request.base_dir.empty() ? std::string(folder_of(file))
                                                  : path_in(path_in(here, request.base_dir), "");
    settings->path = file;
    Yaml& document = settings->document;
    set_variables(request.vars, document);
    std::vector<Diagnostic> given_by_demands;
    graph_ =
        dialect::read_graph(document, file, {.base_dir = settings->base_dir}, given_by_demands);

    entries_ = std::move(find(document, "nodes")->items);
    std::erase_if(document.entries,
                  [](const Yaml::Entry& each) { return each.key.text == "nodes"; });
    Yaml pipeline = document["pipeline"];
    put(pipeline, "name", to_yaml_tree(graph_.settings.name, document.span));
    put(document, "pipeline", std::move(pipeline));
    settings_ = std::move(settings);
  }

  std::vector<NodePtr> load() {
    std::vector<std::uint64_t> sequences(entries_.size());
    std::ranges::generate(sequences, next_sequence);
    std::vector<NodePtr> nodes(entries_.size());
    for (const std::size_t index : binding_sequence(graph_.nodes, {})) {
      const Yaml& entry = entries_[index];
      const FrameNode node{.sequence = sequences[index],
                           .name = entry["name"].text,
                           .is_named = true,
                           .kind = graph_.nodes[index].kind(),
                           .entry = entry,
                           .base_dir = settings_->base_dir,
                           .settings = settings_,
                           .described_at = at_,
                           .is_loaded = true};
      try {
        nodes[index] = loaded_[node.name] = checked(with_inputs(node)).node;
      } catch (...) {
        throw Failed(ErrorTranslator({{node.name, &node}}, true).current_error(Phase::Planning));
      }
    }
    return nodes;
  }

 private:
  FrameNode with_inputs(FrameNode node) const {
    const auto add = [&](const Yaml& reference, const std::string& qualifier) {
      const auto [name, port] = split_reference(reference.text);
      NodeOutput from{loaded_.at(std::string(name)), std::string(port)};
      if (from.node->kind == NodeKind::Sink) {
        Diagnostic::error("E449", formatted("`{}` is a Sink, so no node can read it", name))
            .at(reference.span)
            .raise();
      }
      if (port.empty() && from.node->kind == NodeKind::Route && node.kind == NodeKind::Sink)
        from.port = node.name;
      node.inputs.emplace_back(std::move(from), qualifier);
    };
    const Yaml& inputs = node.entry[node.entry["inputs"] ? "inputs" : "input"];
    if (inputs.is_scalar()) add(inputs, "");
    for (const Yaml& item : inputs.items) add(item, "");
    for (const auto& [qualifier, item] : inputs.entries) add(item, qualifier.text);
    return node;
  }

  Place at_;
  Graph graph_;
  std::vector<Yaml> entries_;
  std::shared_ptr<const PipelineSettings> settings_;
  std::map<std::string, NodePtr> loaded_;
};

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

Pipeline Frame::sink_database(std::string uri, std::string table, Map settings,
                              const Place& at) const {
  return describe<Pipeline, PipelineState>("write_database", at, [&](const Description& call) {
    expose_unknown_keys("sink", settings);
    expand_settings(settings, [](std::string_view /*key*/) { return false; });
    settings.insert(settings.begin(), {{"type", "database"}, {"uri", uri}, {"table", table}});
    return Nodes{call.add(NodeKind::Sink, std::move(settings), output_of(*this)).node};
  });
}

Pipeline Frame::sink_delta(std::string path, Map settings, const Place& at) const {
  return sink(std::move(path), "delta", std::move(settings), at);
}

Pipeline::Pipeline(std::shared_ptr<const PipelineState> state) : state_(std::move(state)) {}

Pipeline::Pipeline(const std::vector<Pipeline>& parts)
    : Pipeline(describe<Pipeline, PipelineState>("run", {}, [&](const Description& /*call*/) {
        if (parts.empty()) Diagnostic::error("E451", "there is no output to write").raise();
        Nodes nodes;
        for (const Pipeline& part : parts) nodes.append_range(nodes_of(*part.state_));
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
  if (!state_->nodes) return {};
  return std::ranges::to<std::vector>(
      std::views::transform(name_nodes(*state_->nodes), &JobNode::name));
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

Pipeline load(const std::string& path, const LoadRequest& request, const Place& at) {
  return describe<Pipeline, PipelineState>(
      "load", at, [&](const Description& /*call*/) { return Loader(path, request, at).load(); });
}

}  // namespace headrace::api
