#include "format/file_selection.h"

#include <fnmatch.h>

#include <algorithm>
#include <cerrno>
#include <ranges>
#include <set>
#include <tuple>

#include "base/address.h"
#include "base/diagnostic.h"
#include "format/lake_tables.h"
#include "format/partition_names.h"
#include "format/zip_members.h"
#include "storage/file_system.h"
#include "storage/regex.h"
#include "storage/stores.h"

namespace headrace {
namespace {

using Parts = std::span<const std::string>;
constexpr std::string_view kAnyFolders = "**";

struct Candidate {
  std::string path;
  std::string name;
  /// The parts of its name, without those that are `.`. Comparing them gives path order.
  std::vector<std::string> parts;
  FileStatus status = {};  ///< A link has the status of its target, if there is one.
  std::string real = {};
  bool is_behind_link = false;

  bool is_folder() const { return status.kind == FileStatus::Kind::Folder; }
  bool is_link() const { return status.kind == FileStatus::Kind::Link; }
  DateTime created() const { return {status.created.seconds, status.created.nanos}; }
  DateTime modified() const { return {status.modified.seconds, status.modified.nanos}; }
};

std::vector<std::string> split_path(std::string_view path) {
  std::vector<std::string> parts;
  for (const auto letters : std::views::split(path, '/')) {
    const std::string_view part(letters);
    const bool repeats = part == kAnyFolders && !parts.empty() && parts.back() == part;
    if (!part.empty() && part != "." && !repeats) parts.emplace_back(part);
  }
  return parts;
}

bool is_literal(const std::string& part) {
  return part.find_first_of("*?[\\") == std::string::npos;
}

bool matches_part(const std::string& pattern, const std::string& name) {
  return ::fnmatch(pattern.c_str(), name.c_str(), FNM_PERIOD) == 0;
}

bool matches_path(Parts pattern, Parts path) {
  if (pattern.empty() || path.empty()) return pattern.empty() && path.empty();
  if (pattern[0] == kAnyFolders) {
    return pattern.size() == 1 || matches_path(pattern.subspan(1), path) ||
           matches_path(pattern, path.subspan(1));
  }
  return matches_part(pattern[0], path[0]) && matches_path(pattern.subspan(1), path.subspan(1));
}

/// Finds files by the names and patterns that a pipeline gives, which start at its base folder.
class Finder {
 public:
  Finder(const FileSelection& selection, const std::string& base_dir, Span pattern)
      : selection_(selection), base_dir_(base_dir), pattern_(std::move(pattern)) {}

  std::optional<Candidate> describe(const Name& name) const {
    std::optional<Candidate> file = examine(name, Access::Data, Links::Follow);
    if (file) file->real = real_path(file->path);
    return file;
  }

  /// The files below `start`, which is empty or ends in `/`, that match `pattern`. With them come
  /// the links that lead nowhere, but might have led to such a file.
  std::vector<Candidate> glob(const std::string& start, Parts pattern) {
    glob({start, path_in(real_path(path_of(start)), "")}, pattern);
    return std::move(found_);
  }

 private:
  /// A folder on the way of a search. Both paths end in `/`, unless they are empty.
  struct Folder {
    std::string name;
    std::string real;
    bool is_behind_link = false;
    const Folder* above = nullptr;
    /// A `**` has led to it.
    bool is_in_tree = false;
  };

  void glob(const Folder& folder, Parts pattern) {
    const std::string& part = pattern.front();
    if (pattern.size() > 1 && is_literal(part)) {
      const std::string name = folder.name + part + '/';
      return glob(
          {name, path_in(real_path(folder.real + part), ""), folder.is_behind_link, &folder},
          pattern.subspan(1));
    }
    const bool is_deep = part == kAnyFolders;
    if (is_deep && !folder.is_in_tree) list_tree_ahead(path_of(folder.name));
    if (is_deep) glob(folder, pattern.subspan(1));
    if (!is_deep && pattern.size() > 1) list_next_folders(folder, pattern);
    // A folder that cannot be read is an error: leaving its files out would change the totals.
    for (const std::string& entry :
         is_literal(part) ? std::vector{part}
                          : list_folder(path_of(folder.name), Access::Folder, pattern_)) {
      if (!is_literal(part) && !matches_part(is_deep ? "*" : part, entry)) continue;
      if (selection_.is_folder && is_hidden_name(entry) && (is_deep || part == "*")) continue;
      std::optional<Candidate> each = describe(folder, entry);
      if (!each) continue;
      if (each->is_link() || (pattern.size() == 1 && !each->is_folder())) {
        found_.push_back(std::move(*each));
      } else if (pattern.size() > 1 && each->is_folder()) {
        const Folder below{each->name + '/', path_in(each->real, ""), each->is_behind_link, &folder,
                           is_deep};
        if (excludes_all_of(*each) || (is_deep && repeats(below, pattern))) continue;
        glob(below, is_deep ? pattern : pattern.subspan(1));
      }
    }
  }

  /// In a bucket, has those listed at once that the search will list after this one.
  void list_next_folders(const Folder& folder, Parts pattern) const {
    if (!is_address(folder.name)) return;
    if (!std::ranges::all_of(pattern.subspan(1, pattern.size() - 2), is_literal))
      return list_tree_ahead(folder.name);
    std::string rest = "/";
    for (Parts left = pattern.subspan(1); left.size() > 1 && is_literal(left[0]);
         left = left.subspan(1))
      rest += left[0] + '/';
    std::vector<std::string> next;
    for (const std::string& entry : list_folder(folder.name, Access::Folder, pattern_)) {
      if (matches_part(pattern.front(), entry) && is_folder(folder.name + entry))
        next.push_back(formatted("{}{}{}", folder.name, entry, rest));
    }
    list_ahead(next);
  }

  /// Whether a link leads back up the way that the search came, or to where another link has led.
  bool repeats(const Folder& folder, Parts pattern) {
    if (!folder.is_behind_link) return false;
    for (const Folder* above = folder.above; above != nullptr; above = above->above) {
      if (above->real.starts_with(folder.real)) return true;
    }
    return !followed_.emplace(folder.real, pattern.size()).second;
  }

  bool excludes_all_of(const Candidate& folder) const {
    return std::ranges::any_of(selection_.exclude, [&](const std::string& text) {
      const std::vector<std::string> pattern = split_path(text);
      return text.ends_with("/**") &&
             matches_path(Parts(pattern).first(pattern.size() - 1), folder.parts);
    });
  }

  std::optional<Candidate> describe(const Folder& folder, const std::string& entry) const {
    const Name name{folder.name + entry, pattern_};
    std::optional<Candidate> each = examine(name, Access::Folder, Links::Keep);
    if (!each) return {};
    each->real = folder.real + entry;
    each->is_behind_link = folder.is_behind_link;
    if (!each->is_link()) return each;
    std::optional<Candidate> target = examine(name, Access::Folder, Links::Follow);
    if (!target) return each;
    target->real = real_path(each->real);
    target->is_behind_link = true;
    return target;
  }

  std::optional<Candidate> examine(const Name& name, Access access, Links links) const {
    std::string path = path_of(name.text);
    const StatusOrError status = file_status(path, access, name.span, links);
    if (status) return Candidate{std::move(path), name.text, split_path(name.text), *status};
    const int cause = status.error().value();
    if (cause == ENOENT || cause == ENOTDIR || cause == ELOOP) return {};
    raise_io_error("look at", path, cause);
  }

  std::string path_of(std::string_view name) const {
    if (base_dir_.empty() || !root_of(name).empty()) return std::string(name.empty() ? "." : name);
    if (name.starts_with("./")) name.remove_prefix(2);
    return formatted("{}{}{}", base_dir_, base_dir_.ends_with('/') ? "" : "/", name);
  }

  const FileSelection& selection_;
  const std::string& base_dir_;
  Span pattern_;
  std::vector<Candidate> found_;
  std::set<std::pair<std::string, std::size_t>> followed_;
};

Candidate standard_input(const std::string& name) {
  const std::string path(kStandardInput);
  return {path, name == "-" ? "stdin" : name, {name}, standard_input_status(), path};
}

std::vector<Candidate> find_named(const FileSelection& selection, const Finder& finder,
                                  std::vector<Name>& missing) {
  examine_ahead(
      std::ranges::to<std::vector>(selection.patterns | std::views::transform(&Name::text)));
  std::vector<Candidate> found;
  for (const Name& name : selection.patterns) {
    auto file = name.text == "-" || name.text == kStandardInput ? standard_input(name.text)
                                                                : finder.describe(name);
    if (!file) {
      missing.push_back(name);
    } else if (file->is_folder()) {
      Diagnostic::error("E443", formatted("`{}` is a folder, not a file", printable(name.text)))
          .at(name.span)
          .help("to read the files in it, use `path`, or use `glob`, as in `glob: data/*.csv`")
          .raise();
    } else {
      found.push_back(std::move(*file));
    }
  }
  return found;
}

bool is_search(const FileSelection& selection) {
  return selection.matcher == FileSelection::Matcher::Glob ||
         selection.matcher == FileSelection::Matcher::Regex;
}

/// The parts of the glob that lists every file which a `glob` or `regex` could select.
std::vector<std::string> search_pattern(const FileSelection& selection) {
  if (selection.matcher == FileSelection::Matcher::Regex) {
    return split_path(selection.recursive.value_or(true) ? "**/*" : "*");
  }
  const std::string& text = selection.patterns.front().text;
  std::vector<std::string> pattern =
      split_path(text.substr(std::min(root_of(text).size(), text.size())));
  if (pattern.empty()) return {};
  if (pattern.back() == kAnyFolders) pattern.emplace_back("*");
  if (selection.recursive == false) std::erase(pattern, kAnyFolders);
  if (selection.recursive == true && std::ranges::count(pattern, kAnyFolders) == 0) {
    pattern.emplace(pattern.end() - 1, kAnyFolders);
  }
  return pattern;
}

std::vector<Candidate> find_by_glob(const FileSelection& selection, Finder& finder) {
  const std::string& text = selection.patterns.front().text;
  const std::vector<std::string> pattern = search_pattern(selection);
  if (pattern.empty()) return {};

  return finder.glob(text.starts_with("./") ? "./" : root_of(text), pattern);
}

bool matches_regex(const Candidate& each, const Regex& regex) {
  return regex.is_in(each.name) || regex.is_in("./" + each.name) || regex.is_in(each.parts.back());
}

std::vector<Candidate> find_by_regex(const FileSelection& selection, Finder& finder) {
  const Name& pattern = selection.patterns.front();
  const auto regex = compile_regex(pattern.text);
  if (!regex->error().empty()) {
    Diagnostic::error("E443", formatted("`regex` is not valid: {}", printable(regex->error())))
        .at(pattern.span)
        .help("for a pattern such as `*.csv`, use `glob`")
        .raise();
  }
  std::vector<Candidate> found = finder.glob("", search_pattern(selection));
  std::erase_if(found, [&](const Candidate& each) { return !matches_regex(each, *regex); });
  return found;
}

/// A pattern without a slash is for the last part alone.
bool matches_name(const std::string& pattern, Parts path) {
  return pattern.contains('/') ? matches_path(split_path(pattern), path)
                               : matches_part(pattern, path.back());
}

bool is_excluded(Parts path, const FileSelection& selection) {
  return std::ranges::any_of(
      selection.exclude, [&](const std::string& pattern) { return matches_name(pattern, path); });
}

bool is_wanted(const Candidate& each, const FileSelection& selection) {
  return !is_excluded(each.parts, selection) &&
         (!selection.modified_after || each.modified() > *selection.modified_after) &&
         (!selection.modified_before || each.modified() < *selection.modified_before) &&
         each.status.size >= selection.min_size.value_or(0) &&
         each.status.size <= selection.max_size.value_or(each.status.size);
}

void refuse_broken_links(std::span<const Candidate> found, const FileSelection& selection) {
  for (const Candidate& each : found) {
    if (!each.is_link() || is_excluded(each.parts, selection)) continue;
    Diagnostic::error("E570", formatted("{} is a link that leads nowhere, so rows may be missing",
                                        printable(each.name, 1000)))
        .at(selection.patterns.front().span)
        .help("mend or remove the link, or list it in the Source's `exclude`")
        .exits(ExitCode::Io)
        .raise();
  }
}

void refuse_tables(std::span<const Candidate> found, const Span& pattern) {
  std::vector<std::string_view> folders;
  folders.reserve(found.size());
  for (const Candidate& each : found) folders.push_back(folder_of(each.real));
  refuse_lake_tables(folders, pattern);
}

/// Keeps one name for each file: the first that passes no link, or else the first.
void drop_repeats(std::vector<Candidate>& files) {
  std::ranges::sort(files, {}, [](const Candidate& each) {
    return std::tie(each.real, each.is_behind_link, each.parts, each.name);
  });
  files.erase(std::ranges::unique(files, {}, &Candidate::real).begin(), files.end());
}

void put_in_sequence(std::vector<Candidate>& files, const FileSelection& selection) {
  std::ranges::sort(files, [&](const Candidate& a, const Candidate& b) {
    using enum FileSelection::SortBy;
    if (selection.sort_by == Created && a.created() != b.created())
      return a.created() < b.created();
    if (selection.sort_by == Modified && a.modified() != b.modified())
      return a.modified() < b.modified();
    return a.parts != b.parts ? a.parts < b.parts : a.name < b.name;
  });
  if (selection.descending) std::ranges::reverse(files);
}

/// Without a pattern, the archive must hold just one file.
void add_members(const InputFile& archive, const FileSelection& selection,
                 SelectedFiles& selected) {
  const std::optional<Name>& pattern = selection.member;
  std::vector<InputFile> members = members_of(archive, [&](const std::string& path) {
    const std::vector<std::string> parts = split_path(path);
    return !is_excluded(parts, selection) &&
           (!pattern || path == pattern->text || matches_name(pattern->text, parts));
  });
  if (!pattern && members.size() > 1) {
    Diagnostic::error("E661", formatted("{} holds several files: {}", printable(archive.name, 1000),
                                        listed_members(members)))
        .at(selection.patterns.front().span)
        .help("name those to read in the Source's `member`, by a pattern such as `\"*.csv\"`")
        .raise();
  }
  if (members.empty() && selection.on_no_match == FileSelection::OnNoMatch::Error) {
    const std::vector<InputFile> all = members_of(archive);
    Diagnostic::error("E661", formatted("{} holds no file to read", printable(archive.name, 1000)))
        .at(pattern.value_or(selection.patterns.front()).span)
        .note(all.empty() ? "it is empty" : "it holds " + listed_members(all))
        .help("correct `member`; if the job may run without it, set `files: {on_no_match: skip}`")
        .raise();
  }
  if (members.empty()) {
    selected.missing.push_back({formatted("{}/{}", archive.name, pattern ? pattern->text : "*"),
                                selection.patterns.front().span});
  }
  selected.files.append_range(members | std::views::as_rvalue);
}

}  // namespace

bool is_glob(std::string_view name, std::string_view base_dir) {
  return name.find_first_of("*?[") != std::string_view::npos && !is_web_address(name) &&
         !file_status(path_in(base_dir, name));
}

SelectedFiles select_files(const FileSelection& selection, const std::string& base_dir) {
  const Span pattern = selection.patterns.empty() ? Span{} : selection.patterns.front().span;
  const RememberedListings remembering;
  Finder finder(selection, base_dir, pattern);
  SelectedFiles selected;
  std::vector<Candidate> found;
  switch (selection.matcher) {
    case FileSelection::Matcher::Glob: found = find_by_glob(selection, finder); break;
    case FileSelection::Matcher::Regex: found = find_by_regex(selection, finder); break;
    default: found = find_named(selection, finder, selected.missing);
  }
  refuse_broken_links(found, selection);
  std::erase_if(found, [&](const Candidate& each) { return !is_wanted(each, selection); });
  if (is_search(selection)) refuse_tables(found, pattern);
  drop_repeats(found);
  put_in_sequence(found, selection);

  std::span<Candidate> taken = found;
  if (selection.take_first && *selection.take_first < taken.size()) {
    taken = taken.first(*selection.take_first);
  }
  if (selection.take_last && *selection.take_last < taken.size()) {
    taken = taken.last(*selection.take_last);
  }
  std::vector<std::pair<std::string, FileStatus*>> objects;
  for (Candidate& each : taken) {
    if (is_address(each.path)) objects.emplace_back(each.path, &each.status);
  }
  settle_versions(objects);
  for (Candidate& each : taken) {
    InputFile file = select_input(std::move(each.path), each.name, each.status, pattern);
    file.max_expansion = selection.max_expansion;
    if (selection.member || is_zip_name(file.name)) {
      add_members(file, selection, selected);
    } else {
      selected.files.push_back(std::move(file));
    }
  }
  return selected;
}

std::vector<std::string> paths_in_reach(const FileSelection& selection, const std::string& base_dir,
                                        std::vector<std::string> paths) {
  if (!is_search(selection)) return {};
  const bool is_regex = selection.matcher == FileSelection::Matcher::Regex;
  const std::string& text = selection.patterns.front().text;
  const std::vector<std::string> whole = search_pattern(selection);
  // The folders that the pattern spells out may be links.
  Parts pattern = whole;
  std::string start = is_regex ? "" : root_of(text);
  for (; pattern.size() > 1 && is_literal(pattern[0]); pattern = pattern.subspan(1)) {
    start += pattern[0] + '/';
  }
  const std::string real_start = path_in(real_path(path_in(base_dir, start)), "");
  const auto regex = is_regex ? compile_regex(text) : nullptr;

  std::erase_if(paths, [&](const std::string& path) {
    if (!path.starts_with(real_start)) return true;
    const std::string below = path.substr(real_start.size());
    const Candidate each{.name = start + below, .parts = split_path(start + below)};
    const std::vector<std::string> parts = split_path(below);
    if (selection.is_folder && std::ranges::any_of(parts, is_hidden_name)) return true;
    return !matches_path(pattern, parts) || is_excluded(each.parts, selection) ||
           (regex && !matches_regex(each, *regex));
  });
  return paths;
}

}  // namespace headrace
