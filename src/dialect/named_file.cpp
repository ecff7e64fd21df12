// Finding the files that a pipeline file names.
#include <unistd.h>

#include "base/access.h"
#include "base/paths.h"
#include "dialect/readers.h"

namespace headrace::dialect {

std::optional<std::string> find_named_file(const Yaml& reference, const Context& context) {
  check_path(reference.name());
  std::string_view name = reference.text;
  while (name.starts_with("./") && !name.starts_with(".//")) name.remove_prefix(2);
  const std::string_view beside = folder_of(reference.span.source->name);
  for (const std::string_view folder : {beside, std::string_view(context.base_dir)}) {
    std::string path = path_in(folder, name);
    check_access(Access::Definition, path, reference.span);
    if (::access(path.c_str(), F_OK) == 0) return path;
  }
  return {};
}

}  // namespace headrace::dialect
