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

Extension extension_in(std::string_view path, const FileFormat& format) {
  Extension found;
  for (const Extension& extension : format.extensions) {
    if (extension_of(path).starts_with(extension.ending)) found = extension;
  }
  return found;
}

std::string add_sink_defaults(std::string_view path, std::string format, Map& settings) {
  for (const FileFormat* each : all_formats()) {
    const Extension shown = extension_in(path, *each);
    const auto named = std::ranges::find(each->extensions, '.' + format, &Extension::ending);
    Extension meant = named == each->extensions.end() ? Extension() : *named;
    if (format == each->name && find(settings, "options") == nullptr) meant = shown;
    if (!meant.key.empty()) {
      put_default(settings, std::string(meant.key), std::string(meant.value));
      format = each->name;
    }
    // A frame's columns stay in the file even where they are null.
    if (each->has_keyed_rows && (format.empty() ? !shown.ending.empty() : format == each->name))
      put_default(settings, "preserve_nulls", true);
  }
  return format;
}

}  // namespace headrace::api
