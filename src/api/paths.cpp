#include "api/paths.h"

#include "dialect/readers.h"
#include "storage/file_system.h"

namespace headrace::api {
namespace {

/// `folder`, with `escape` before each of `signs`, or if that is 0 with each of them doubled.
std::string escaped(std::string_view folder, std::string_view signs, char escape) {
  std::string text;
  for (const char letter : folder) {
    if (signs.contains(letter)) text += escape != 0 ? escape : letter;
    text += letter;
  }
  return text;
}

void start_at(const std::string& folder, Yaml* path) {
  if (path == nullptr) return;
  for (Yaml& item : path->items) start_at(folder, &item);
  if (!path->is_scalar() || path->text.empty() || path->text == "-") return;
  dialect::check_path(path->name());
  path->text = path_in(folder, path->text);
  path->quoted = true;
}

void resolve_named_file(const std::string& base_dir, Yaml* reference) {
  if (reference == nullptr || !reference->is_scalar()) return;
  std::vector<Diagnostic> warnings;
  if (auto path =
          dialect::find_named_file(*reference, {.warnings = warnings, .base_dir = base_dir})) {
    reference->text = *std::move(path);
    reference->quoted = true;
  }
}

void make_source_absolute(Yaml& config, const std::string& base_dir) {
  const std::string pattern = escaped(base_dir, "*?[\\", '\\');
  start_at(base_dir, find(config, "path"));
  start_at(base_dir, find(config, "paths"));
  start_at(pattern, find(config, "glob"));
  Yaml* const excluded = find(config, "exclude");
  if (excluded == nullptr || config["regex"]) return;
  for (Yaml& item : excluded->items) {
    if (item.text.contains('/')) start_at(pattern, &item);
  }
}

}  // namespace

std::string working_directory() { return path_in(real_path("."), ""); }

void make_node_absolute(Yaml& node, const std::string& base_dir) {
  resolve_named_file(base_dir, find(node, "use"));
  Yaml* const config = find(node, "config");
  const std::string& type = node["type"].text;
  if (config == nullptr || type == "composition") return;
  resolve_named_file(base_dir, find(*config, "schema"));
  if (type == "source") make_source_absolute(*config, base_dir);
  if (type == "sink") start_at(escaped(base_dir, "{}", 0), find(*config, "path"));
}

void make_settings_absolute(Yaml& document, const std::string& base_dir) {
  if (Yaml* errors = find(document, "error_handling"))
    make_dead_letters_absolute(*errors, base_dir);
  Yaml pipeline = document["pipeline"];
  const std::string rules =
      path_in(base_dir, pipeline["rules_path"] ? pipeline["rules_path"].text : "rules");
  if (!file_status(rules)) return;
  put(pipeline, "rules_path", to_yaml_tree(rules, {}));
  put(document, "pipeline", std::move(pipeline));
}

void make_dead_letters_absolute(Yaml& error_handling, const std::string& base_dir) {
  Yaml* const letters = find(error_handling, "dlq");
  if (letters == nullptr) return;
  start_at(base_dir, find(*letters, "path"));
  Yaml* const per_source = find(*letters, "per_source");
  if (per_source == nullptr) return;
  for (Yaml::Entry& entry : per_source->entries) start_at(base_dir, find(entry.value, "path"));
}

}  // namespace headrace::api
