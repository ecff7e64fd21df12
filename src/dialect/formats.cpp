// What Sources and Sinks share about formats.
#include <algorithm>
#include <cctype>

#include "base/paths.h"
#include "dialect/readers.h"
#include "dialect/values.h"

namespace headrace::dialect {
namespace {

struct Extension {
  std::string_view ending;
  FormatChoice choice;
};

constexpr Extension kExtensions[] = {
    {".csv", {.format = Format::Csv}},
    {".tsv", {.format = Format::Csv, .tabs = true}},
    {".json", {.format = Format::Json}},
    {".ndjson", {.format = Format::Json, .json_lines = true}},
    {".jsonl", {.format = Format::Json, .json_lines = true}},
    {".parquet", {.format = Format::Parquet}},
    {".arrow", {.format = Format::Arrow}},
    {".arrows", {.format = Format::Arrow}},
    {".feather", {.format = Format::Arrow}},
    {".ipc", {.format = Format::Arrow}},
};

std::optional<FormatChoice> format_shown(std::string name, bool is_regex) {
  if (name == "-") return FormatChoice{};
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  if (name.ends_with('/')) name.pop_back();
  if (is_regex && name.ends_with('$')) name.pop_back();
  if (is_regex) std::erase(name, '\\');
  name.resize(name.size() - compression_ending(name).size());
  for (const auto& [ending, choice] : kExtensions) {
    if (name.ends_with(ending)) return choice;
  }
  return std::nullopt;
}

}  // namespace

FormatChoice read_format(const Yaml& config, const Name& path) {
  const std::optional<FormatChoice> shown =
      format_shown(path.text, static_cast<bool>(config["regex"]));
  if (const Yaml& type = config["type"]) {
    const Format format = read_word<Format>(type, {{"csv", Format::Csv},
                                                   {"json", Format::Json},
                                                   {"parquet", Format::Parquet},
                                                   {"arrow", Format::Arrow}});
    return {.format = format, .tabs = format == Format::Csv && shown && shown->tabs};
  }
  if (shown) return *shown;
  Diagnostic::error("E448", formatted("the name `{}` does not show a format", printable(path.text)))
      .at(path.span)
      .help("add `type: csv`, `type: json`, `type: parquet` or `type: arrow` beside it")
      .raise();
}

void refuse_for_format(const Yaml& block, std::initializer_list<std::string_view> keys,
                       Format format, std::string_view code) {
  for (const std::string_view key : keys) {
    if (!block[key]) continue;
    constexpr std::string_view kNames[] = {"a CSV", "a JSON", "a Parquet", "an Arrow"};
    const std::string_view name = kNames[static_cast<std::size_t>(format)];
    Diagnostic::error(code, formatted("`{}` has no meaning for {} file", key, name))
        .at(block.find(key)->key.span)
        .help("remove it, or change the `type`")
        .raise();
  }
}

std::optional<char> read_character(const Yaml& options, std::string_view key) {
  const Yaml& value = options[key];
  if (!value) return {};
  const std::string& text = value.text;
  const bool is_ascii = text.size() == 1 && static_cast<unsigned char>(text[0]) < 0x80;
  if (is_ascii && text != "\n" && text != "\r") return text[0];
  Diagnostic error = Diagnostic::error(
      "E443", formatted("`{}` must be one ASCII character that is not a line end", key));
  if (text == "\\t" || text == "tab") error.help(R"(for a tab, write "\t" in double quotes)");
  error.at(value.span).raise();
}

}  // namespace headrace::dialect
