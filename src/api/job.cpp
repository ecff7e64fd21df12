#include "api/job.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "api/bodies.h"
#include "api/files.h"
#include "api/hidden_secrets.h"
#include "dialect/document.h"
#include "dialect/fingerprint.h"
#include "storage/file_system.h"

namespace headrace::api {
namespace {

/// Stands for the file that a job does not have, and so gives `$pipeline.name`.
constexpr std::string_view kJobName = "pipeline";

/// Gives out names that are not taken yet.
class Namer {
 public:
  std::string take(const std::string& wanted) {
    std::string name = wanted;
    for (int& copies = copies_[wanted]; !taken_.insert(name).second;) {
      name = formatted("{}_{}", wanted, ++copies + 1);
    }
    return name;
  }

 private:
  std::set<std::string> taken_;
  std::map<std::string, int> copies_;
};

/// The node as a pipeline file would have it, whose relative paths start at `base_dir`. Without
/// that, all its paths are absolute.
Yaml written_node(const JobNode& job_node, const std::optional<std::string>& base_dir) {
  const auto& [name, node, references] = job_node;
  const Span& place = node->entry.span;
  const Yaml entry = node->spec ? to_yaml_tree(entry_of(*node), place) : node->entry;
  Yaml written{.form = Yaml::Form::Map, .span = place};
  put(written, "type", entry["type"]);
  put(written, "name", to_yaml_tree(name, node->is_loaded ? entry["name"].span : place));
  if (node->kind == NodeKind::Merge) {
    put(written, "inputs", to_yaml_tree(List(references.begin(), references.end()), place));
  } else if (node->inputs.size() == 1 && node->inputs.front().qualifier.empty()) {
    put(written, "input", to_yaml_tree(references.front(), place));
  } else if (node->kind != NodeKind::Source) {
    Map qualified;
    for (std::size_t i = 0; i < references.size(); ++i) {
      qualified.emplace_back(node->inputs[i].qualifier, references[i]);
    }
    put(written, node->kind == NodeKind::Combine ? "input" : "inputs",
        to_yaml_tree(qualified, place));
  }
  for (const Yaml::Entry& each : entry.entries) {
    const std::string& key = each.key.text;
    if (key != "type" && key != "name" && key != "input" && key != "inputs")
      written.entries.push_back(each);
  }

  if (node->base_dir == base_dir) return written;
  make_node_absolute(written, node->base_dir);
  if (const Yaml& regex = written["config"]["regex"];
      regex && base_dir && node->kind == NodeKind::Source) {
    Diagnostic::error("E451",
                      formatted("a `regex` is matched below {}, but this job's paths start at {}",
                                printable(node->base_dir), printable(*base_dir)))
        .at(regex.span)
        .help("select the files with a `glob`")
        .raise();
  }
  return written;
}

/// `settings` is a document without nodes. The dialect reads it, and the nodes that have no spec.
Graph make_graph(Yaml settings, std::span<const JobNode> nodes, const LoadOptions& options,
                 std::vector<Diagnostic>& warnings) {
  Yaml entries{.form = Yaml::Form::List};
  for (const JobNode& each : nodes) {
    if (!each.node->spec) entries.items.push_back(written_node(each, options.base_dir));
  }
  if (!entries.items.empty()) {
    put(settings, "nodes", std::move(entries));
    dialect::check_document(settings);
  }
  Graph graph = dialect::read_graph(settings, std::string(kJobName), options, warnings);

  std::vector<Node> read = std::exchange(graph.nodes, {});
  auto next_read = read.begin();
  for (const auto& [name, node, references] : nodes) {
    Node& added = graph.nodes.emplace_back();
    if (node->spec) {
      added = {{name, node->entry.span}, {}, *node->spec};
      for (const std::string& input : references) added.inputs.push_back({input, node->entry.span});
    } else {
      added = std::move(*next_read++);
    }
    if (node->body) std::get<FunctionSpec>(added.spec).body = node->body;
    if (node->table) std::get<SourceSpec>(added.spec).table = node->table;
  }
  return graph;
}

/// Raises for what only the program that described it can run.
void check_fits_text(const std::string& name, const FrameNode& node) {
  if (node.table) {
    Diagnostic::error("E453", formatted("`{}` reads rows in memory, which YAML cannot hold", name))
        .help("write them to a file, and scan that")
        .raise();
  }
  if (!node.body || node.entry["config"]["function"]) return;
  Diagnostic::error("E453",
                    formatted("the body of `{}` has no name that a pipeline file could give", name))
      .help("it must be a Python function at the top of a module other than `__main__`")
      .raise();
}

/// All jobs that a program builds have one name, so the default file for dead letters may hold
/// those of another job. This picks a name that is free.
void avoid_existing_dead_letters(JobSettings& settings) {
  std::optional<Name>& path = settings.errors.dead_letters.path;
  for (int copy = 2; path && file_status(path_in(settings.base_dir, path->text)); ++copy) {
    path->text = formatted("{}-{}.rejected.csv", kJobName, copy);
  }
}

/// For comparing the settings of two pipelines. Their names may differ.
std::string settings_text(const PipelineSettings& settings) {
  Yaml shared;
  for (const auto& [key, value] : settings.document["pipeline"].entries) {
    if (key.text != "name") put(shared, key.text, value);
  }
  if (const Yaml& errors = settings.document["error_handling"]) put(shared, "errors", errors);
  return shared ? dialect::document_text(shared) : "";
}

}  // namespace

std::vector<JobNode> name_nodes(std::span<const NodePtr> ends) {
  std::map<std::uint64_t, JobNode> found;
  for (std::vector<NodePtr> open(ends.begin(), ends.end()); !open.empty();) {
    const NodePtr node = std::move(open.back());
    open.pop_back();
    const auto [known, is_new] = found.emplace(node->sequence, JobNode{.node = node});
    if (!known->second.node->is_named) known->second.node = node;
    if (!is_new) continue;
    for (const NodeInput& input : node->inputs) open.push_back(input.from.node);
  }
  // The names that the author chose are given out first, so that they get no number.
  Namer namer;
  for (const bool is_named : {true, false}) {
    for (auto& [sequence, each] : found) {
      if (each.node->is_named == is_named) each.name = namer.take(each.node->name);
    }
  }
  std::vector<JobNode> nodes;
  for (auto& [sequence, each] : found) {
    for (const auto& [from, qualifier] : each.node->inputs) {
      const std::string& name = found.at(from.node->sequence).name;
      each.references.push_back(from.port.empty() ? name : name + "." + from.port);
    }
    nodes.push_back(each);
  }
  return nodes;
}

Job::Job(std::span<const NodePtr> ends, const Map& error_handling) : nodes_(name_nodes(ends)) {
  std::vector<ErrorTranslator::Named> named;
  std::shared_ptr<const PipelineSettings> settings;
  for (const JobNode& each : nodes_) {
    named.emplace_back(each.name, each.node.get());
    settings = common_settings(settings, each.node->settings);
  }
  translator_ = ErrorTranslator(std::move(named));
  base_dir_ = settings ? settings->base_dir : nodes_.front().node->base_dir;
  if (settings) settings_ = settings->document;
  if (error_handling.empty()) return;
  Yaml errors = to_yaml_tree(error_handling, {});
  if (const std::string here = working_directory(); here != base_dir_) {
    make_dead_letters_absolute(errors, here);
  }
  put(settings_, "error_handling", std::move(errors));
}

const std::string& Job::name_of(const FrameNode& node) const {
  const auto sequence_of = [](const JobNode& each) { return each.node->sequence; };
  return std::ranges::find(nodes_, node.sequence, sequence_of)->name;
}

Graph Job::graph(std::optional<headrace::DateTime> now, std::vector<Diagnostic>& warnings) const {
  Graph graph = make_graph(settings_, nodes_, {.base_dir = base_dir_, .now = now}, warnings);
  const auto reads_new_files = [](const Node& node) {
    const auto* const source = std::get_if<SourceSpec>(&node.spec);
    return source != nullptr && source->new_files_only;
  };
  const bool is_incremental = std::ranges::any_of(graph.nodes, reads_new_files);
  for (std::size_t i = 0; is_incremental && i < nodes_.size(); ++i) {
    if (nodes_[i].node->spec)
      graph.nodes[i].fingerprint =
          dialect::fingerprint_of(written_node(nodes_[i], base_dir_), {warnings});
  }
  if (!settings_["pipeline"]["name"] && !settings_["error_handling"]["dlq"]["path"])
    avoid_existing_dead_letters(graph.settings);
  attach_named_bodies(graph);
  std::set<std::string> loaded;
  for (const JobNode& each : nodes_) {
    if (each.node->settings) loaded.insert(each.node->settings->path);
  }
  graph.settings.definition_files.append_range(loaded);
  return graph;
}

std::string Job::to_yaml(bool relative_paths) const {
  Yaml document = settings_;
  if (!relative_paths) make_settings_absolute(document, base_dir_);
  Yaml list{.form = Yaml::Form::List};
  for (const JobNode& each : nodes_) {
    check_fits_text(each.name, *each.node);
    list.items.push_back(
        written_node(each, relative_paths ? std::optional(base_dir_) : std::nullopt));
  }
  hide_secrets(list);
  put(document, "nodes", std::move(list));
  dialect::check_document(document);
  return dialect::document_text(document);
}

LoneNode read_alone(const FrameNode& node) {
  Namer namer;
  JobNode lone{namer.take(node.name), NodePtr(NodePtr(), &node)};
  for (const NodeInput& input : node.inputs)
    lone.references.push_back(namer.take(input.from.node->name));

  const PipelineSettings none{.base_dir = node.base_dir};
  const PipelineSettings& settings = node.settings ? *node.settings : none;
  // A demand finds these warnings again, and gives them.
  std::vector<Diagnostic> warnings;
  LoneNode alone{
      make_graph(settings.document, {&lone, 1}, {.base_dir = settings.base_dir}, warnings)};
  for (const Name& input : alone.graph.nodes.front().inputs) {
    alone.inputs.push_back(std::ranges::find(lone.references, input.text) -
                           lone.references.begin());
  }
  return alone;
}

Graph read_settings(const PipelineSettings& settings) {
  std::vector<Diagnostic> warnings;
  return dialect::read_graph(settings.document, std::string(kJobName),
                             {.base_dir = settings.base_dir}, warnings);
}

std::shared_ptr<const PipelineSettings> common_settings(
    const std::shared_ptr<const PipelineSettings>& a,
    const std::shared_ptr<const PipelineSettings>& b) {
  if (!a || !b || a == b) return a ? a : b;
  const std::string first = settings_text(*a);
  const std::string second = settings_text(*b);
  if (first.empty()) return b;
  if (second.empty() || (first == second && a->base_dir == b->base_dir)) return a;
  Diagnostic::error("E451",
                    "these frames come from two pipelines that each have their own settings")
      .help("one job has one `pipeline` block and one `error_handling`")
      .raise();
}

}  // namespace headrace::api
