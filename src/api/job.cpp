#include "api/job.h"

#include <algorithm>
#include <set>

#include "api/bodies.h"
#include "api/describe.h"
#include "api/paths.h"
#include "dialect/document.h"
#include "plan/attach.h"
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

/// The node as a pipeline file would have it. `references` names its inputs.
Yaml written_node(const FrameNode& node, const std::string& name,
                  std::span<const std::string> references) {
  const Span& place = node.entry.span;
  Yaml written{.form = Yaml::Form::Map, .span = place};
  put(written, "type", node.entry["type"]);
  put(written, "name", to_yaml_tree(name, node.is_loaded ? node.entry["name"].span : place));
  if (node.type() == "merge") {
    put(written, "inputs", to_yaml_tree(List(references.begin(), references.end()), place));
  } else if (node.inputs.size() == 1 && node.inputs.front().qualifier.empty()) {
    put(written, "input", to_yaml_tree(references.front(), place));
  } else if (node.type() != "source") {
    Map qualified;
    for (std::size_t i = 0; i < references.size(); ++i) {
      qualified.emplace_back(node.inputs[i].qualifier, references[i]);
    }
    put(written, node.type() == "combine" ? "input" : "inputs", to_yaml_tree(qualified, place));
  }
  for (const Yaml::Entry& entry : node.entry.entries) {
    const std::string& key = entry.key.text;
    if (key != "type" && key != "name" && key != "input" && key != "inputs")
      written.entries.push_back(entry);
  }
  return written;
}

/// Raises if the node's files cannot be found from another folder.
void move_to_base(const FrameNode& node, const std::string& base_dir, Yaml& written) {
  if (node.base_dir == base_dir) return;
  make_node_absolute(written, node.base_dir);
  if (const Yaml& regex = written["config"]["regex"]; regex && node.type() == "source") {
    Diagnostic::error("E451",
                      formatted("a `regex` is matched below {}, but this job's paths start at {}",
                                printable(node.base_dir), printable(base_dir)))
        .at(regex.span)
        .help("select the files with a `glob`")
        .raise();
  }
}

Graph read(const Yaml& document, const std::string& base_dir, std::optional<headrace::DateTime> now,
           std::vector<Diagnostic>& warnings) {
  dialect::check_document(document);
  return dialect::read_graph(document, std::string(kJobName), {.base_dir = base_dir, .now = now},
                             warnings);
}

/// All jobs that a program builds have one name, so the default file may hold another job's
/// letters.
void spare_earlier_letters(JobSettings& settings) {
  std::optional<Name>& path = settings.errors.dead_letters.path;
  for (int copy = 2; path && file_status(path_in(settings.base_dir, path->text)); ++copy) {
    path->text = formatted("{}-{}.rejected.csv", kJobName, copy);
  }
}

void attach(const FrameNode& node, const std::string& name, Graph& graph) {
  if (node.body) attach_body(graph, name, node.body);
  if (node.table) attach_table(graph, name, node.table);
}

/// Its settings, but for the pipeline's name.
std::string settings_text(const Preamble& preamble) {
  Yaml settings;
  for (const auto& [key, value] : preamble.document["pipeline"].entries) {
    if (key.text != "name") put(settings, key.text, value);
  }
  if (const Yaml& errors = preamble.document["error_handling"]) put(settings, "errors", errors);
  return settings ? dialect::document_text(settings) : "";
}

}  // namespace

NamedNodes name_nodes(std::span<const NodePtr> ends) {
  std::map<std::uint64_t, NodePtr> found;
  for (std::vector<NodePtr> open(ends.begin(), ends.end()); !open.empty();) {
    const NodePtr node = std::move(open.back());
    open.pop_back();
    const auto [known, is_new] = found.emplace(node->sequence, node);
    if (!known->second->is_named) known->second = node;
    if (!is_new) continue;
    for (const NodeInput& input : node->inputs) open.push_back(input.from.node);
  }
  NamedNodes nodes;
  for (auto& [sequence, node] : found) nodes.emplace_back("", std::move(node));
  // Authors' names go first, so that they are kept.
  Namer namer;
  for (const bool is_named : {true, false}) {
    for (auto& [name, node] : nodes) {
      if (node->is_named == is_named) name = namer.take(node->name);
    }
  }
  return nodes;
}

Job::Job(std::span<const NodePtr> ends, const Map& error_handling) : nodes_(name_nodes(ends)) {
  std::vector<Authors::Named> authors;
  for (const auto& [name, node] : nodes_) {
    names_[node->sequence] = name;
    authors.emplace_back(name, node.get());
    preamble_ = common_preamble(preamble_, node->preamble);
  }
  authors_ = Authors(std::move(authors));
  base_dir_ = preamble_ ? preamble_->base_dir : nodes_.front().second->base_dir;
  if (error_handling.empty()) return;
  error_handling_ = to_yaml_tree(error_handling, {});
  if (const std::string here = working_directory(); here != base_dir_) {
    make_dead_letters_absolute(error_handling_, here);
  }
}

Yaml Job::document(bool absolute_paths) const {
  Yaml document = preamble_ ? preamble_->document : Yaml{};
  if (error_handling_) put(document, "error_handling", error_handling_);
  if (absolute_paths) make_settings_absolute(document, base_dir_);

  Yaml list{.form = Yaml::Form::List};
  for (const auto& [name, node] : nodes_) {
    std::vector<std::string> references;
    for (const auto& [from, qualifier] : node->inputs) {
      references.push_back(name_of(*from.node) + (from.port.empty() ? "" : "." + from.port));
    }
    Yaml& written = list.items.emplace_back(written_node(*node, name, references));
    if (absolute_paths) {
      make_node_absolute(written, node->base_dir);
    } else {
      move_to_base(*node, base_dir_, written);
    }
  }
  put(document, "nodes", std::move(list));
  return document;
}

Graph Job::graph(std::optional<headrace::DateTime> now, std::vector<Diagnostic>& warnings) const {
  const Yaml written = document();
  Graph graph = read(written, base_dir_, now, warnings);
  if (!written["pipeline"]["name"] && !written["error_handling"]["dlq"]["path"])
    spare_earlier_letters(graph.settings);
  for (const auto& [name, node] : nodes_) attach(*node, name, graph);
  attach_named_bodies(graph);
  std::set<std::string> loaded;
  for (const auto& [name, node] : nodes_) {
    if (node->preamble) loaded.insert(node->preamble->path);
  }
  graph.settings.definition_files.append_range(loaded);
  return graph;
}

LoneNode read_alone(const FrameNode& node) {
  Namer namer;
  const std::string name = namer.take(node.name);
  std::vector<std::string> references;
  references.reserve(node.inputs.size());
  for (const NodeInput& input : node.inputs)
    references.push_back(namer.take(input.from.node->name));

  const std::string& base_dir = node.preamble ? node.preamble->base_dir : node.base_dir;
  Yaml list{.form = Yaml::Form::List, .items = {written_node(node, name, references)}};
  move_to_base(node, base_dir, list.items.front());
  Yaml document = node.preamble ? node.preamble->document : Yaml{};
  put(document, "nodes", std::move(list));

  // A demand finds these warnings again, and gives them.
  std::vector<Diagnostic> warnings;
  LoneNode alone{read(document, base_dir, std::nullopt, warnings)};
  attach(node, name, alone.graph);
  for (const Name& input : alone.graph.nodes.front().inputs) {
    alone.inputs.push_back(std::ranges::find(references, input.text) - references.begin());
  }
  return alone;
}

Graph read_settings(const Preamble& preamble) {
  std::vector<Diagnostic> warnings;
  return dialect::read_graph(preamble.document, std::string(kJobName),
                             {.base_dir = preamble.base_dir}, warnings);
}

std::shared_ptr<const Preamble> common_preamble(const std::shared_ptr<const Preamble>& a,
                                                const std::shared_ptr<const Preamble>& b) {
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
