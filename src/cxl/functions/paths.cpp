// Parts of file paths. They work on the text alone, and never look at the disk.
#include "cxl/functions/overload.h"

namespace headrace::cxl {
namespace {

/// Without the trailing `/` and `/.` that name the same place. The root keeps its slash.
Text tidied(Text path) {
  while (path.size() > 1 && (path.ends_with('/') || path.ends_with("/."))) path.remove_suffix(1);
  return path;
}

Text last_part(Text tidy_path) { return tidy_path.substr(tidy_path.rfind('/') + 1); }

std::optional<Text> file_name(Text path) {
  const Text name = last_part(tidied(path));
  if (name.empty() || name == "." || name == "..") return std::nullopt;
  return name;
}

/// A dot that starts a name starts no extension.
std::size_t extension_dot(Text name) {
  const std::size_t dot = name.rfind('.');
  return dot == 0 ? Text::npos : dot;
}

std::optional<Text> file_stem(Text path) {
  return file_name(path).transform([](Text name) { return name.substr(0, extension_dot(name)); });
}

std::optional<Text> extension(Text path) {
  const std::optional<Text> name = file_name(path);
  if (!name || extension_dot(*name) == Text::npos) return std::nullopt;
  return name->substr(extension_dot(*name) + 1);
}

std::optional<Text> parent(Text path) {
  path = tidied(path);
  const Text name = last_part(path);
  if (name.empty()) return std::nullopt;
  return tidied(path.substr(0, path.size() - name.size()));
}

std::optional<Text> parent_name(Text path) { return parent(path).and_then(file_name); }

constexpr std::string_view kPathTopic = "File paths";

constexpr auto kPathFunctions = std::to_array<Function>({
    {"file_name", kPathTopic, "string.file_name() -> string", "The last part, or null.",
     R"("in/may/stock.csv".file_name())", R"("stock.csv")", forms<file_name>},
    {"file_stem", kPathTopic, "string.file_stem() -> string",
     "The last part without its extension.", R"("in/stock.csv.gz".file_stem())", R"("stock.csv")",
     forms<file_stem>},
    {"extension", kPathTopic, "string.extension() -> string",
     "What follows the name's last dot, or null.", R"("in/stock.csv.gz".extension())", R"("gz")",
     forms<extension>},
    {"parent", kPathTopic, "string.parent() -> string",
     "All but the last part. Null for `/` and the empty string.", R"("in/may/stock.csv".parent())",
     R"("in/may")", forms<parent>},
    {"parent_name", kPathTopic, "string.parent_name() -> string",
     "The last part of the parent, or null.", R"("in/may/stock.csv".parent_name())", R"("may")",
     forms<parent_name>},
});

}  // namespace

std::span<const Function> path_functions() { return kPathFunctions; }

}  // namespace headrace::cxl
