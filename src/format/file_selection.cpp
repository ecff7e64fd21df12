#include "format/file_selection.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <re2/re2.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <span>
#include <utility>

#include "base/access.h"
#include "base/diagnostic.h"
#include "base/file.h"
#include "base/paths.h"
#include "format/pipe.h"

namespace headrace {
namespace {

using Parts = std::span<const std::string>;
constexpr std::string_view kAnyFolders = "**";

struct Candidate {
  InputFile file;
  /// Of its name, without those that are `.`. Comparing these gives path order.
  std::vector<std::string> parts;
  DateTime created{};
  DateTime modified{};
  unsigned mode = 0;
};

std::vector<std::string> split_path(std::string_view path) {
  std::vector<std::string> parts;
  for (std::size_t begin = 0; begin < path.size();) {
    const std::size_t end = std::min(path.find('/', begin), path.size());
    const std::string_view part = path.substr(begin, end - begin);
    const bool repeats = part == kAnyFolders && !parts.empty() && parts.back() == part;
    if (!part.empty() && part != "." && !repeats) parts.emplace_back(part);
    begin = end + 1;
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

/// Looks at files by the names that a pipeline gives them.
class Finder {
 public:
  Finder(const std::string& base_dir, Span pattern)
      : base_dir_(base_dir), pattern_(std::move(pattern)) {}

  std::optional<Candidate> describe(const Name& name) const {
    check_access(Access::Data, path_of(name.text), name.span);
    return describe(name.text);
  }

  std::optional<Candidate> describe(const std::string& name, int flags = 0) const {
    const std::string path = path_of(name);
    struct statx facts{};
    if (::statx(AT_FDCWD, path.c_str(), flags, STATX_BASIC_STATS | STATX_BTIME, &facts) != 0) {
      if (errno == ENOENT || errno == ENOTDIR) return {};
      raise_io_error("look at", path, errno);
    }
    const auto& birth = (facts.stx_mask & STATX_BTIME) != 0 ? facts.stx_btime : facts.stx_mtime;
    InputFile file{path, name, facts.stx_size};
    if (S_ISREG(facts.stx_mode)) file.modified = {facts.stx_mtime.tv_sec, facts.stx_mtime.tv_nsec};
    return Candidate{std::move(file),
                     split_path(name),
                     {birth.tv_sec, birth.tv_nsec},
                     {facts.stx_mtime.tv_sec, facts.stx_mtime.tv_nsec},
                     facts.stx_mode};
  }

  /// Adds the files below `folder`, which is empty or ends in `/`, that match `pattern`.
  void glob(const std::string& folder, Parts pattern, std::vector<Candidate>& found) const {
    const std::string& part = pattern.front();
    if (pattern.size() == 1 || !is_literal(part))
      check_access(Access::Folder, path_of(folder), pattern_);
    if (part == kAnyFolders) {
      glob(folder, pattern.subspan(1), found);
      for (const std::string& entry : list(folder, "*")) {
        // A link could lead in a circle.
        const auto below = describe(folder + entry, AT_SYMLINK_NOFOLLOW);
        if (below && S_ISDIR(below->mode)) glob(folder + entry + '/', pattern, found);
      }
      return;
    }
    for (const std::string& entry : is_literal(part) ? std::vector{part} : list(folder, part)) {
      if (pattern.size() > 1) {
        glob(folder + entry + '/', pattern.subspan(1), found);
      } else if (auto file = describe(folder + entry); file && !S_ISDIR(file->mode)) {
        found.push_back(std::move(*file));
      }
    }
  }

 private:
  std::string path_of(std::string_view name) const {
    if (base_dir_.empty() || name.starts_with('/')) return std::string(name.empty() ? "." : name);
    if (name.starts_with("./")) name.remove_prefix(2);
    return formatted("{}{}{}", base_dir_, base_dir_.ends_with('/') ? "" : "/", name);
  }

  /// A folder that cannot be read is an error: leaving its files out would change the totals.
  std::vector<std::string> list(const std::string& folder, const std::string& pattern) const {
    const std::string path = path_of(folder);
    const auto close = [](DIR* open) { ::closedir(open); };
    const std::unique_ptr<DIR, decltype(close)> listing(::opendir(path.c_str()));
    if (!listing) {
      if (errno == ENOENT || errno == ENOTDIR) return {};
      raise_io_error("list", path, errno);
    }
    std::vector<std::string> names;
    while (const dirent* entry = ::readdir(listing.get())) {
      std::string name = entry->d_name;
      if (name == "." || name == ".." || !matches_part(pattern, name)) continue;
      names.push_back(std::move(name));
    }
    return names;
  }

  const std::string& base_dir_;
  Span pattern_;
};

/// It has a size if it is the whole of a regular file, and can then be read as any other.
Candidate standard_input(const std::string& name) {
  struct stat status{};
  if (::fstat(STDIN_FILENO, &status) != 0) raise_io_error("read", kStandardInput, errno);
  const bool whole = S_ISREG(status.st_mode) && ::lseek(STDIN_FILENO, 0, SEEK_CUR) == 0;
  const std::uint64_t size = whole ? status.st_size : 0;
  return {{std::string(kStandardInput), name == "-" ? "stdin" : name, size}, {name}};
}

std::vector<Candidate> find_named(const FileSelection& selection, const Finder& finder,
                                  std::vector<Name>& missing) {
  std::vector<Candidate> found;
  for (const Name& name : selection.patterns) {
    auto file = name.text == "-" || name.text == kStandardInput ? standard_input(name.text)
                                                                : finder.describe(name);
    if (!file) {
      missing.push_back(name);
    } else if (S_ISDIR(file->mode)) {
      Diagnostic::error("", formatted("`{}` is a folder, not a file", printable(name.text)))
          .at(name.span)
          .help("to read the files in it, use `path`, or use `glob`, as in `glob: data/*.csv`")
          .raise();
    } else {
      found.push_back(std::move(*file));
    }
  }
  return found;
}

/// Where a `glob` or `regex` looks.
std::vector<std::string> search_pattern(const FileSelection& selection) {
  if (selection.matcher == FileSelection::Matcher::Regex) {
    return split_path(selection.recursive.value_or(true) ? "**/*" : "*");
  }
  std::vector<std::string> pattern = split_path(selection.patterns.front().text);
  if (pattern.empty()) return {};
  if (pattern.back() == kAnyFolders) pattern.emplace_back("*");
  if (selection.recursive == false) std::erase(pattern, kAnyFolders);
  if (selection.recursive == true && std::ranges::count(pattern, kAnyFolders) == 0) {
    pattern.emplace(pattern.end() - 1, kAnyFolders);
  }
  return pattern;
}

std::vector<Candidate> find_by_glob(const FileSelection& selection, const Finder& finder) {
  const std::string& text = selection.patterns.front().text;
  const std::vector<std::string> pattern = search_pattern(selection);
  if (pattern.empty()) return {};

  std::vector<Candidate> found;
  const char* relative_start = text.starts_with("./") ? "./" : "";
  finder.glob(text.starts_with('/') ? "/" : relative_start, pattern, found);
  // With two `**`, there can be several ways to one file.
  std::ranges::sort(found, {}, &Candidate::parts);
  found.erase(std::ranges::unique(found, {}, &Candidate::parts).begin(), found.end());
  return found;
}

bool matches_regex(const Candidate& each, const RE2& regex) {
  return RE2::PartialMatch(each.file.name, regex) ||
         RE2::PartialMatch("./" + each.file.name, regex) ||
         RE2::PartialMatch(each.parts.back(), regex);
}

std::vector<Candidate> find_by_regex(const FileSelection& selection, const Finder& finder) {
  const Name& pattern = selection.patterns.front();
  const RE2 regex(pattern.text, RE2::Quiet);
  if (!regex.ok()) {
    Diagnostic::error("", formatted("`regex` is not valid: {}", printable(regex.error())))
        .at(pattern.span)
        .help("for a pattern such as `*.csv`, use `glob`")
        .raise();
  }
  std::vector<Candidate> found;
  finder.glob("", search_pattern(selection), found);
  std::erase_if(found, [&](const Candidate& each) { return !matches_regex(each, regex); });
  return found;
}

bool is_excluded(const Candidate& each, const FileSelection& selection) {
  return std::ranges::any_of(selection.exclude, [&](const std::string& pattern) {
    return pattern.contains('/') ? matches_path(split_path(pattern), each.parts)
                                 : matches_part(pattern, each.parts.back());
  });
}

bool is_wanted(const Candidate& each, const FileSelection& selection) {
  return !is_excluded(each, selection) &&
         (!selection.modified_after || each.modified > *selection.modified_after) &&
         (!selection.modified_before || each.modified < *selection.modified_before) &&
         each.file.size >= selection.min_size.value_or(0) &&
         each.file.size <= selection.max_size.value_or(each.file.size);
}

void put_in_sequence(std::vector<Candidate>& files, const FileSelection& selection) {
  std::ranges::sort(files, [&](const Candidate& a, const Candidate& b) {
    using enum FileSelection::SortBy;
    if (selection.sort_by == Created && a.created != b.created) return a.created < b.created;
    if (selection.sort_by == Modified && a.modified != b.modified) return a.modified < b.modified;
    return a.parts != b.parts ? a.parts < b.parts : a.file.name < b.file.name;
  });
  if (selection.descending) std::ranges::reverse(files);
}

}  // namespace

SelectedFiles select_files(const FileSelection& selection, const std::string& base_dir) {
  const Span pattern = selection.patterns.empty() ? Span{} : selection.patterns.front().span;
  const Finder finder(base_dir, pattern);
  SelectedFiles selected;
  std::vector<Candidate> found;
  switch (selection.matcher) {
    case FileSelection::Matcher::Glob: found = find_by_glob(selection, finder); break;
    case FileSelection::Matcher::Regex: found = find_by_regex(selection, finder); break;
    default: found = find_named(selection, finder, selected.missing);
  }
  std::erase_if(found, [&](const Candidate& each) { return !is_wanted(each, selection); });
  put_in_sequence(found, selection);

  std::span<Candidate> taken = found;
  if (selection.take_first && *selection.take_first < taken.size()) {
    taken = taken.first(*selection.take_first);
  }
  if (selection.take_last && *selection.take_last < taken.size()) {
    taken = taken.last(*selection.take_last);
  }
  for (Candidate& each : taken) {
    check_access(Access::Data, each.file.path, pattern);
    selected.files.push_back(std::move(each.file));
  }
  return selected;
}

std::vector<std::string> paths_in_reach(const FileSelection& selection, const std::string& base_dir,
                                        std::vector<std::string> paths) {
  const bool is_regex = selection.matcher == FileSelection::Matcher::Regex;
  if (!is_regex && selection.matcher != FileSelection::Matcher::Glob) return {};
  const std::string& text = selection.patterns.front().text;
  const std::vector<std::string> whole = search_pattern(selection);
  // The folders that the pattern spells out may be links.
  Parts pattern = whole;
  std::string start = !is_regex && text.starts_with('/') ? "/" : "";
  for (; pattern.size() > 1 && is_literal(pattern[0]); pattern = pattern.subspan(1)) {
    start += pattern[0] + '/';
  }
  const std::string real_start = path_in(real_path(path_in(base_dir, start)), "");
  std::optional<RE2> regex;
  if (is_regex) regex.emplace(text, RE2::Quiet);

  std::erase_if(paths, [&](const std::string& path) {
    if (!path.starts_with(real_start)) return true;
    const std::string below = path.substr(real_start.size());
    const Candidate each{{.name = start + below}, split_path(start + below)};
    return !matches_path(pattern, split_path(below)) || is_excluded(each, selection) ||
           (regex && !matches_regex(each, *regex));
  });
  return paths;
}

}  // namespace headrace
