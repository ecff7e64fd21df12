#include "exec/sink/leftovers.h"

#include <algorithm>
#include <map>

#include "format/byte_source.h"

namespace headrace {
namespace {

[[noreturn]] void raise_surplus(const std::string& path, const PartSeries& series) {
  Diagnostic::error("E566", formatted("the run writes {}, and {} would be taken for one more",
                                      counted(series.count, "part"), printable(path, 1000)))
      .note(series.if_exists == IfExists::Error
                ? "its Sink says `if_exists: error`"
                : "nothing shows that it is still as Headrace wrote it, so it is not removed")
      .help("remove it, or set `if_exists: replace_all` to remove every file with a part's name")
      .exits(ExitCode::Io)
      .raise();
}

}  // namespace

std::vector<std::string> surplus_parts(std::span<const PartSeries> all) {
  std::vector<std::string> surplus;
  std::map<std::string, std::vector<std::string>> listings;
  for (const PartSeries& series : all) {
    const std::string folder(folder_of(series.names.prefix));
    const auto [listing, is_new] = listings.try_emplace(folder);
    if (is_new) listing->second = list_if_readable(path_in(folder, "."));
    const std::string_view start = name_of(series.names.prefix);
    for (auto name = std::ranges::lower_bound(listing->second, start);
         name != listing->second.end() && name->starts_with(start); ++name) {
      if (series.names.number_of(folder + *name).value_or(0) <= series.count) continue;
      std::string path = path_in(real_path(folder), *name);
      if (is_folder(path)) continue;
      const bool may_go = series.if_exists == IfExists::ReplaceAll ||
                          (series.if_exists == IfExists::Overwrite && is_signed(path));
      if (!may_go) raise_surplus(folder + *name, series);
      surplus.push_back(std::move(path));
    }
  }
  return surplus;
}

bool is_dead_letter_file(const std::string& path) {
  constexpr std::string_view kStart = "_cxl_dlq_id,_cxl_dlq_timestamp,";
  const StatusOrError status = file_status(path);
  if (!status || status->kind != FileStatus::Kind::Regular || is_stream(path)) return false;
  return open_bytes({path, path, status->size})->peek(kStart.size()).starts_with(kStart);
}

}  // namespace headrace
