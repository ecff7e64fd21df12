// A pipeline file, loaded as the nodes of frames.
#include <algorithm>
#include <map>

#include "api/describe.h"
#include "api/job.h"
#include "dialect/document.h"
#include "headrace/pipeline.h"
#include "plan/bind/wiring.h"
#include "storage/file_system.h"

namespace headrace::api {
namespace {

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
    refuse_url(path);
    refuse_url(request.base_dir);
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

Pipeline load(const std::string& path, const LoadRequest& request, const Place& at) {
  return describe<Pipeline, PipelineState>(
      "load", at, [&](const Description& /*call*/) { return Loader(path, request, at).load(); });
}

}  // namespace headrace::api
