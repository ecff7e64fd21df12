#include "base/paths.h"

#include <algorithm>

#include "base/address.h"

namespace headrace {
namespace {

std::string_view without_query(std::string_view path) {
  return is_web_address(path) ? path.substr(0, path.find_first_of("?#")) : path;
}

}  // namespace

std::string path_in(std::string_view folder, std::string_view path) {
  if (folder.empty() || path.starts_with('/') || is_address(path)) return std::string(path);
  return std::string(folder).append(folder.ends_with('/') ? "" : "/").append(path);
}

std::string_view folder_of(std::string_view path) {
  return path.substr(0, without_query(path).rfind('/') + 1);
}

std::string_view name_of(std::string_view path) {
  return without_query(path).substr(folder_of(path).size());
}

std::string_view compression_ending(std::string_view path) {
  const std::size_t dot = name_of(path).rfind('.');
  if (dot == 0 || dot == std::string_view::npos) return {};
  const std::string_view ending = name_of(path).substr(dot);
  const auto fold = [](char letter) { return static_cast<char>(letter | 0x20); };
  for (const std::string_view known : {".gz", ".gzip", ".zst", ".zstd", ".bz2", ".xz"}) {
    if (std::ranges::equal(ending, known, {}, fold)) return ending;
  }
  return {};
}

std::string_view stem_of(std::string_view path) {
  std::string_view name = name_of(path);
  name.remove_suffix(compression_ending(name).size());
  const std::size_t dot = name.rfind('.');
  return dot == 0 ? name : name.substr(0, dot);
}

std::string_view extension_of(std::string_view path) {
  return name_of(path).substr(stem_of(path).size());
}

}  // namespace headrace
