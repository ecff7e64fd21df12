#include "format/key_paths.h"
#include "base/strings.h"

#include <algorithm>

namespace headrace {

std::string path_of_key(std::string_view key) { return with_backslashes(key, ".\\"); }

std::vector<std::string> keys_of(std::string_view path) {
  std::vector<std::string> keys(1);
  for (std::size_t at = 0; at < path.size(); ++at) {
    const bool escapes =
        path[at] == '\\' && at + 1 < path.size() && std::string_view(".[\\").contains(path[at + 1]);
    if (path[at] == '.') {
      keys.emplace_back();
    } else {
      keys.back() += path[escapes ? ++at : at];
    }
  }
  return keys;
}

std::string path_of_name(std::string_view name) {
  const std::vector<std::string> keys = keys_of(name);
  const auto is_no_step = [](const std::string& before, const std::string& after) {
    return before.empty() || after.empty() || before.ends_with(' ') || after.starts_with(' ');
  };
  const bool is_path = std::ranges::adjacent_find(keys, is_no_step) == keys.end();
  return is_path ? std::string(name) : path_of_key(name);
}

bool looks_like_path(std::string_view key) { return keys_of(path_of_name(key)).front() != key; }

}  // namespace headrace
