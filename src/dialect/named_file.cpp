// Finding the files that a pipeline file names.

#include "dialect/readers.h"
#include "storage/file_system.h"

namespace headrace::dialect {

std::optional<std::string> find_named_file(const Yaml& reference, const Context& context) {
  check_path(reference.name());
  std::string_view name = reference.text;
  while (name.starts_with("./") && !name.starts_with(".//")) name.remove_prefix(2);
  const std::string_view beside = folder_of(reference.span.source->name);
  for (const std::string_view folder : {beside, std::string_view(context.base_dir)}) {
    std::string path = path_in(folder, name);
    if (file_status(path, Access::Definition, reference.span)) return path;
  }
  return {};
}

}  // namespace headrace::dialect
