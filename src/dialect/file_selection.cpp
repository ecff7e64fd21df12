// The files that a pipeline names: those that a Source selects, schema files and compositions.
#include <algorithm>
#include <cctype>

#include "base/address.h"
#include "base/paths.h"
#include "column/calendar.h"
#include "column/parse.h"
#include "dialect/readers.h"
#include "storage/file_system.h"

namespace headrace::dialect {
namespace {

struct Unit {
  std::string_view name;
  double factor;
};

constexpr Unit kSecondsIn[] = {{"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86'400}, {"w", 604'800}};
constexpr Unit kBytesIn[] = {{"", 1},         {"b", 1},       {"kb", 1e3},     {"mb", 1e6},
                             {"gb", 1e9},     {"tb", 1e12},   {"kib", 0x1p10}, {"mib", 0x1p20},
                             {"gib", 0x1p30}, {"tib", 0x1p40}};

/// Reads a number and its unit, such as "1.5 MB".
std::optional<std::int64_t> parse_quantity(std::string_view text, std::span<const Unit> units) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  std::string name = lower_case(text.substr(digits));
  std::erase(name, ' ');
  const auto number = parse_float(text.substr(0, digits));
  const auto unit = std::ranges::find(units, name, &Unit::name);
  if (!number || unit == units.end() || *number * unit->factor > 0x1p62) return {};
  return static_cast<std::int64_t>((*number * unit->factor) + 0x1p-10);
}

std::optional<DateTime> read_time(const Yaml& value, DateTime now) {
  if (!value) return {};
  if (const auto time = parse_date_time(value.text)) return time;
  if (const auto date = parse_date(value.text)) return midnight(*date);
  if (const auto age = parse_age(value.text)) {
    return DateTime{now.seconds - *age, now.nanos};
  }
  Diagnostic::error("E443", formatted("`{}` is neither a time nor an age", printable(value.text)))
      .at(value.span)
      .help("write a time such as `2024-03-01T00:00:00Z`, or an age such as `90m`, `12h` or `3d`")
      .raise();
}

std::optional<std::uint64_t> read_file_size(const Yaml& value) {
  if (!value) return {};
  if (const auto size = parse_quantity(value.text, kBytesIn)) return *size;
  Diagnostic::error("E443", formatted("`{}` is not a file size", printable(value.text)))
      .at(value.span)
      .help("write a number of bytes, or one with a unit such as `KB` (1000) or `KiB` (1024)")
      .raise();
}

/// The one key among `path`, `paths`, `glob` and `regex`.
const Yaml::Entry& find_matcher(const Yaml& config, const Name& node) {
  const Yaml::Entry* matcher = nullptr;
  for (const std::string_view key : {"path", "paths", "glob", "regex"}) {
    if (!config[key]) continue;
    if (matcher != nullptr) {
      Diagnostic::error("E210", formatted("`{}` has both `{}` and `{}`", printable(node.text),
                                          matcher->key.text, key))
          .at(config.find(key)->key.span)
          .help("keep one of them")
          .raise();
    }
    matcher = config.find(key);
  }
  if (matcher != nullptr) return *matcher;
  Diagnostic::error("E211", formatted("`{}` names no file to read", printable(node.text)))
      .at(node.span)
      .help("add `path`, `paths`, `glob` or `regex` to its `config`")
      .raise();
}

void read_listing(const Yaml& files, FileSelection& selection) {
  using enum FileSelection::SortBy;
  using enum FileSelection::OnNoMatch;
  selection.sort_by = read_word<FileSelection::SortBy>(
      files["sort_by"], {{"name", Name}, {"created", Created}, {"modified", Modified}});
  selection.descending = files["sort_order"].text == "desc";
  selection.take_first = read_count(files["take_first"]);
  selection.take_last = read_count(files["take_last"]);
  if (files["recursive"]) selection.recursive = read_flag(files["recursive"], false);
  selection.on_no_match = read_word<FileSelection::OnNoMatch>(
      files["on_no_match"], {{"error", Error}, {"warn", Warn}, {"skip", Skip}});
  if (selection.take_first && selection.take_last) {
    Diagnostic::error("E444", "`files` has both `take_first` and `take_last`")
        .at(files.find("take_last")->key.span)
        .help("keep one of them")
        .raise();
  }
}

}  // namespace

std::optional<std::int64_t> parse_age(std::string_view text) {
  return parse_quantity(text, kSecondsIn);
}

void check_path(const Name& path) {
  check_address(path.text, path.span);
  for (const std::string_view start : {"$vars.", "${vars.", "$config.", "$pipeline."}) {
    if (!path.text.contains(start)) continue;
    Diagnostic::error("E561", formatted("`{}` is CXL, and has no value in a path", start))
        .at(path.span)
        .help("write `${NAME}`, and set that variable of the environment")
        .raise();
  }
}

void check_output_path(const Name& path) {
  check_output_address(path.text, path.span);
  check_path(path);
}

FileSelection read_file_selection(const Yaml& config, const Name& node, DateTime now) {
  using enum FileSelection::Matcher;
  const auto& [key, patterns] = find_matcher(config, node);
  FileSelection selection{
      .matcher = read_word<FileSelection::Matcher>(
          {.text = key.text}, {{"path", Path}, {"paths", Paths}, {"glob", Glob}, {"regex", Regex}}),
      .patterns = read_names(patterns),
      .exclude = read_texts(config["exclude"]),
      .modified_after = read_time(config["modified_after"], now),
      .modified_before = read_time(config["modified_before"], now),
      .min_size = read_file_size(config["min_size"]),
      .max_size = read_file_size(config["max_size"]),
      .member = read_name(config["member"]),
      .max_expansion = read_count(config["max_expansion"]).value_or(kUsualMaxExpansion)};
  for (const Name& pattern : selection.patterns) {
    if (selection.matcher != Regex) check_path(pattern);
    if (!pattern.text.empty()) continue;
    Diagnostic::error("E211", formatted("`{}` is empty", key.text)).at(pattern.span).raise();
  }
  for (const Name& pattern : read_names(config["exclude"])) check_path(pattern);
  read_listing(config["files"], selection);
  return selection;
}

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
