#include "format/zip_members.h"

#include <algorithm>
#include <ranges>

#include "base/paths.h"
#include "base/strings.h"
#include "format/adaptation.h"
#include "storage/zip_archive.h"

namespace headrace {
namespace {

/// Without the parts that could lead out of a folder.
std::vector<std::string> parts_of_member(std::string_view path) {
  std::vector<std::string> parts;
  for (const auto letters : std::views::split(path, '/')) {
    const std::string_view part(letters);
    if (!part.empty() && part != ".") parts.emplace_back(part == ".." ? "__" : part);
  }
  return parts;
}

}  // namespace

bool is_zip_name(std::string_view name) { return lower_case(name_of(name)).ends_with(".zip"); }

std::vector<InputFile> members_of(const InputFile& archive,
                                  const std::function<bool(const std::string&)>& wanted) {
  if (archive.path == kStandardInput || is_pipe(archive)) {
    file_error(archive.name, "is a pipe, and a zip archive lists its members only at its end")
        .help("save it in a file first")
        .raise();
  }
  const ZipArchive zip(archive);
  std::vector<std::pair<std::vector<std::string>, const ZipEntry*>> found;
  bool leaves_data = false;
  for (const ZipEntry& entry : zip.entries()) {
    std::vector<std::string> parts = parts_of_member(entry.name);
    const bool is_hidden = std::ranges::any_of(
        parts, [](const std::string& part) { return part.starts_with('.') || part == "__MACOSX"; });
    if (parts.empty() || entry.name.ends_with('/') || is_hidden ||
        (wanted && !wanted(join(parts, "/")))) {
      leaves_data |= entry.size > 0;
    } else {
      found.emplace_back(std::move(parts), &entry);
    }
  }
  // A damaged name might hide a member from its pattern.
  if (leaves_data) zip.check_names();
  std::ranges::sort(found);
  std::vector<InputFile> members;
  members.reserve(found.size());
  for (const auto& [parts, entry] : found) {
    InputFile member = archive;
    member.name = formatted("{}/{}", archive.name, join(parts, "/"));
    member.size = entry->size;
    member.member = {entry->index, archive.name.size(), archive.size};
    if (!members.empty() && members.back().name == member.name) {
      file_error(archive.name,
                 formatted("holds two members named {}", printable(path_in_archive(member))))
          .help("make the archive again, with the one that is meant")
          .raise();
    }
    members.push_back(std::move(member));
  }
  return members;
}

std::string_view path_in_archive(const InputFile& member) {
  return std::string_view(member.name).substr(member.member->archive_name_size + 1);
}

std::string listed_members(std::span<const InputFile> members) {
  std::vector<std::string> names;
  names.reserve(members.size());
  for (const InputFile& member : members) names.emplace_back(path_in_archive(member));
  return listed_names(names);
}

}  // namespace headrace
