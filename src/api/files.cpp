#include "api/files.h"

#include <algorithm>

#include "api/describe.h"
#include "base/paths.h"

namespace headrace::api {

void expand_settings(Map& settings, bool (*is_option)(std::string_view key)) {
  constexpr std::string_view kLists[] = {"sort_order", "exclude", "mapping", "null_values"};
  Map expanded;
  Map options;
  for (auto& [key, value] : settings) {
    if (value.is_null() && key != "quote_char") continue;
    if (value.get<std::string>() != nullptr && std::ranges::contains(kLists, key)) {
      value = List(1, value);
    }
    if (const Map* given = value.get<Map>(); given != nullptr && key == "options") {
      options.insert(options.end(), given->begin(), given->end());
    } else {
      (is_option(key) ? options : expanded)
          .emplace_back(key, key == "schema" ? column_list(value) : value);
    }
  }
  // As in Polars. Any other null stands for the default.
  for (auto& [key, value] : options) {
    if (key == "quote_char" && value.is_null()) value = "none";
  }
  if (!options.empty()) expanded.emplace_back("options", std::move(options));
  settings = std::move(expanded);
}

bool shows_json_lines(std::string_view path) {
  const std::string_view ending = extension_of(path);
  return ending.starts_with(".ndjson") || ending.starts_with(".jsonl");
}

}  // namespace headrace::api
