// Describing outputs, and loading a YAML pipeline as nodes of frames.
#include "headrace/pipeline.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <map>

#include "api/describe.h"
#include "api/files.h"
#include "api/job.h"
#include "base/paths.h"
#include "column/print.h"
#include "dialect/document.h"
#include "plan/bind/wiring.h"

namespace headrace::api {
namespace {

using Nodes = std::vector<NodePtr>;

Pipeline describe_pipeline(std::string name, const Place& at,
                           const std::function<Nodes(const Description&)>& build) {
  const Description call(std::move(name), at);
  try {
    return Pipeline(std::make_shared<const PipelineState>(build(call)));
  } catch (...) {
    return Pipeline(std::make_shared<const PipelineState>(std::unexpected(call.current_error())));
  }
}

bool is_sink(const NodePtr& node) { return node->type() == "sink"; }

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

/// The rows of a Sink's input, with the columns and in the order that it writes.
Outflow as_written(const Description& call, const FrameNode& sink) {
  Outflow rows = sink.inputs.front().from;
  if (const Yaml& order = sink.entry["config"]["sort_order"]; !order.items.empty()) {
    FrameNode sort = call.draft("sort", {}, {{rows}});
    put(*find(sort.entry, "config"), "by", order);
    rows = checked(std::move(sort));
  }
  return call.add("transform", sink.written_columns, rows);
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
    Diagnostic::error(
        "", formatted("`vars` sets `{}`, which `pipeline.vars` does not declare", printable(name)))
        .suggest(name, names)
        .raise();
  }
}

/// Turns the nodes of a checked document into those of frames.
class Loader {
 public:
  Loader(const std::string& path, const LoadRequest& request, Place at) : at_(std::move(at)) {
    const std::string here = working_directory();
    const std::string file = path_in(here, path);
    if (::access(file.c_str(), F_OK) != 0 && errno == ENOENT) {
      Diagnostic::error("E216", formatted("there is no file {}", printable(path, 1000))).raise();
    }
    auto preamble = std::make_shared<Preamble>(dialect::read_document(file, {}));
    preamble->base_dir = request.base_dir.empty() ? std::string(folder_of(file))
                                                  : path_in(path_in(here, request.base_dir), "");
    Yaml& document = preamble->document;
    set_variables(request.vars, document);
    std::vector<Diagnostic> given_by_demands;
    graph_ =
        dialect::read_graph(document, file, {.base_dir = preamble->base_dir}, given_by_demands);

    entries_ = std::move(find(document, "nodes")->items);
    std::erase_if(document.entries,
                  [](const Yaml::Entry& each) { return each.key.text == "nodes"; });
    Yaml pipeline = document["pipeline"];
    put(pipeline, "name", to_yaml_tree(graph_.settings.name, document.span));
    put(document, "pipeline", std::move(pipeline));
    preamble_ = std::move(preamble);
  }

  Nodes load() {
    std::vector<std::uint64_t> sequences(entries_.size());
    std::ranges::generate(sequences, next_sequence);
    Nodes nodes(entries_.size());
    for (const std::size_t index : binding_sequence(graph_.nodes, {})) {
      const Yaml& entry = entries_[index];
      const FrameNode node{.sequence = sequences[index],
                           .name = entry["name"].text,
                           .is_named = true,
                           .entry = entry,
                           .base_dir = preamble_->base_dir,
                           .preamble = preamble_,
                           .described_at = at_,
                           .is_loaded = true};
      try {
        nodes[index] = loaded_[node.name] = checked(with_inputs(node)).node;
      } catch (...) {
        throw Failed(Authors({{node.name, &node}}, true).current_error(Phase::Planning));
      }
    }
    return nodes;
  }

 private:
  FrameNode with_inputs(FrameNode node) const {
    const auto add = [&](const Yaml& reference, const std::string& qualifier) {
      const auto [name, port] = split_reference(reference.text);
      Outflow from{loaded_.at(std::string(name)), std::string(port)};
      if (is_sink(from.node)) {
        Diagnostic::error("", formatted("`{}` is a Sink, so no node can read it", name))
            .at(reference.span)
            .raise();
      }
      if (port.empty() && from.node->type() == "route" && node.type() == "sink")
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
  std::shared_ptr<const Preamble> preamble_;
  std::map<std::string, NodePtr> loaded_;
};

}  // namespace

Pipeline Frame::sink(std::string path, std::string format, Map settings, const Place& at) const {
  return describe_pipeline(
      format.empty() ? "write" : "write_" + format, at, [&](const Description& call) {
        const std::string_view ending = extension_of(path);
        const bool shows_lines = ending.starts_with(".ndjson") || ending.starts_with(".jsonl");
        if (format == "ndjson" ||
            (format == "json" && shows_lines && find(settings, "options") == nullptr)) {
          put_default(settings, "format", "ndjson");
          format = "json";
        }
        expand_settings(settings, dialect::is_write_option);
        settings.insert(settings.begin(),
                        {{"path", path}, {"type", format.empty() ? Value() : Value(format)}});
        return Nodes{call.add("sink", std::move(settings), outflow_of(*this)).node};
      });
}

Pipeline::Pipeline(std::shared_ptr<const PipelineState> state) : state_(std::move(state)) {}

Pipeline::Pipeline(const std::vector<Pipeline>& parts)
    : Pipeline(describe_pipeline("run", {}, [&](const Description& /*call*/) {
        if (parts.empty()) Diagnostic::error("", "there is no output to write").raise();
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
  return describe_pipeline("named", at, [&](const Description& /*call*/) {
    Nodes nodes = nodes_of(*state_);
    const NodePtr sink = only_sink(nodes);
    std::ranges::replace(nodes, sink, renamed(*sink, std::move(name)));
    return nodes;
  });
}

std::vector<std::string> Pipeline::steps() const {
  std::vector<std::string> names;
  if (!state_->nodes) return names;
  for (const auto& [name, node] : name_nodes(*state_->nodes)) names.push_back(name);
  return names;
}

Frame Pipeline::frame(const std::string& name, const Place& at) const {
  return describe("rows", at, [&](const Description& call) -> Outflow {
    if (name.empty()) return as_written(call, *only_sink(nodes_of(*state_)));
    const auto [wanted, port] = split_reference(name);
    for (const auto& [each, node] : name_nodes(nodes_of(*state_))) {
      if (each != wanted) continue;
      if (is_sink(node)) return as_written(call, *node);
      return {node, Outflow{node, std::string(port)}.rows().name};
    }
    Diagnostic::error("E004", formatted("no step is called `{}`", printable(wanted)))
        .suggest(wanted, steps())
        .raise();
  });
}

Pipeline load(const std::string& path, const LoadRequest& request, const Place& at) {
  return describe_pipeline(
      "load", at, [&](const Description& /*call*/) { return Loader(path, request, at).load(); });
}

}  // namespace headrace::api
