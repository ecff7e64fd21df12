// The one list of formats.
#include <algorithm>

#include "format/csv/format.h"
#include "format/fixed_width/format.h"
#include "format/ipc/format.h"
#include "format/json/format.h"
#include "format/parquet/format.h"
#include "format/xlsx/format.h"
#include "format/xml/format.h"

namespace headrace {

std::span<const FileFormat* const> all_formats() {
  static const FileFormat* const kFormats[] = {
      &csv::format(),  &json::format(), &parquet::format(),    &ipc::format(),
      &xlsx::format(), &xml::format(),  &fixed_width::format()};
  return kFormats;
}

const FileFormat& default_format() { return csv::format(); }
const FileFormat& table_format() { return ipc::format(); }
const FileFormat& lake_format() { return parquet::format(); }

const FileFormat* format_named(std::string_view name) {
  const auto found = std::ranges::find(all_formats(), name, &FileFormat::name);
  return found == all_formats().end() ? nullptr : *found;
}

std::string format_titles(const std::function<bool(const FileFormat&)>& is_meant,
                          std::string_view conjunction) {
  std::vector<std::string> titles;
  for (const FileFormat* format : all_formats()) {
    if (is_meant(*format)) titles.emplace_back(format->title);
  }
  return listed(titles, conjunction);
}

}  // namespace headrace
