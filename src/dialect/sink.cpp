// A Sink's `config`.
#include "dialect/readers.h"

#include <ranges>

namespace headrace::dialect {
namespace {

[[noreturn]] void raise_bad_mapping(const Span& span, std::string message, std::string help) {
  Diagnostic::error("E364", std::move(message)).at(span).help(std::move(help)).raise();
}

SinkSpec::Mapping read_mapping_item(const Yaml& item) {
  if (item.is_scalar()) return {item.name(), item.name()};
  if (item.entries.size() != 1) {
    raise_bad_mapping(item.span, "an item of `mapping` must name one column",
                      "start each `new_name: name` with its own `- `");
  }
  return {item.entries[0].key, item.entries[0].value.name()};
}

std::vector<SinkSpec::Mapping> read_mapping(const Yaml& list) {
  if (!list) return {};
  if (!list.entries.empty()) {
    raise_bad_mapping(list.span, "`mapping` must be a list, but is a map",
                      "write one `- new_name: name` for each column, the output's name first");
  }
  if (list.items.empty()) {
    raise_bad_mapping(list.span, "`mapping` is empty", "remove it to write every column");
  }
  return std::ranges::to<std::vector>(std::views::transform(list.items, read_mapping_item));
}

std::optional<SplitSettings> read_split(const Yaml& split) {
  using Oversize = SplitSettings::Oversize;
  if (!split) return {};
  SplitSettings settings{
      .max_records = read_count(split["max_records"]),
      .max_bytes = read_byte_size(split["max_bytes"]),
      .group_key = read_name(split["group_key"]),
      .repeat_header = read_flag(split["repeat_header"], true),
      .oversize_group = read_word<Oversize>(
          split["oversize_group"],
          {{"warn", Oversize::Warn}, {"error", Oversize::Error}, {"allow", Oversize::Allow}})};
  if (const Yaml& naming = split["naming"]) settings.naming = naming.name();
  check_path(settings.naming);
  return settings;
}

IfExists read_if_exists(const Yaml& config) {
  const Yaml& word = config["if_exists"];
  if (!word && config["partition_by"]) return IfExists::ErrorUnlessSame;
  if (word.text == "replace_all" && !config["partition_by"] && !config["split"]) {
    Diagnostic::error("E571",
                      "`if_exists: replace_all` is for a Sink with `partition_by` or `split`")
        .at(word.span)
        .help("to replace a file, use `overwrite`")
        .raise();
  }
  return read_word<IfExists>(word, {{"overwrite", IfExists::Overwrite},
                                    {"error", IfExists::Error},
                                    {"unique_suffix", IfExists::UniqueSuffix},
                                    {"replace_all", IfExists::ReplaceAll}});
}

}  // namespace

SinkSpec read_sink(const Yaml& config, const Context& context) {
  const Yaml& path = config["path"];
  if (path.text.empty()) Diagnostic::error("E443", "`path` is empty").at(path.span).raise();
  check_path(path.name());
  const WriteOptions write = read_sink_options(config, read_format(config, path.name()));
  return {.path = path.name(),
          .write = write,
          .include_unmapped = read_flag(config["include_unmapped"], true),
          .include_correlation_keys = read_flag(config["include_correlation_keys"], false),
          .mapping = read_mapping(config["mapping"]),
          .exclude = read_names(config["exclude"]),
          .schema = without_reading_keys(read_schema(config["schema"], context, &*write.format)),
          .sort_order = read_sort_fields(config["sort_order"]),
          .any_row_order = config["row_order"].text == "any",
          .if_exists = read_if_exists(config),
          .unique_suffix_width =
              static_cast<int>(read_count(config["unique_suffix_width"]).value_or(0)),
          .split = read_split(config["split"]),
          .partition_by = read_names(config["partition_by"])};
}

}  // namespace headrace::dialect
