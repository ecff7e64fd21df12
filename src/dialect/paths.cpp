// Finding the files that a pipeline file names.
#include <unistd.h>

#include "dialect/readers.h"

namespace headrace::dialect {

std::string folder_of(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return {};
  return std::string(path.substr(0, slash == 0 ? 1 : slash));
}

std::string path_from(std::string_view folder, std::string_view path) {
  while (path.starts_with("./") && !path.starts_with(".//")) path.remove_prefix(2);
  if (folder.empty() || path.starts_with('/')) return std::string(path);
  return formatted("{}{}{}", folder, folder.ends_with('/') ? "" : "/", path);
}

std::optional<std::string> find_named_file(const Yaml& reference, const Context& context) {
  for (const std::string& folder : {folder_of(reference.span.source->name), context.base_dir}) {
    std::string path = path_from(folder, reference.text);
    if (::access(path.c_str(), F_OK) == 0) return path;
  }
  return {};
}

}  // namespace headrace::dialect
