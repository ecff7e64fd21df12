#include "cli/starter_pipeline.h"

#include <algorithm>
#include <cctype>
#include <utility>
#include <vector>

#include "base/strings.h"
#include "column/parse.h"
#include "storage/file_system.h"

namespace headrace::cli {
namespace {

using infer::Inference;
using Texts = std::vector<std::string>;

constexpr std::size_t kWidth = 100;
constexpr std::string_view kConfig = "      ";
constexpr std::string_view kItem = "        ";

/// Whether every reader of YAML takes it for this text, also between braces.
bool is_plain(std::string_view text) {
  const auto is_safe = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-./ ").contains(static_cast<char>(letter));
  };
  if (text.empty() || text.back() == ' ' || !std::ranges::all_of(text, is_safe)) return false;
  const bool is_word = std::isalpha(static_cast<unsigned char>(text[0])) != 0 || text[0] == '_';
  return (is_word || text[0] == '/') && !parse_bool(text) && text != "null" && text != "Null" &&
         text != "NULL";
}

std::string scalar(std::string_view text) {
  // YAML reads these as line ends or drops them, or they cannot be told from a space.
  constexpr std::pair<std::string_view, std::string_view> kEscapes[] = {
      {"\"", "\\\""},        {"\\", "\\\\"},        {"\t", "\\t"},
      {"\n", "\\n"},         {"\u00A0", "\\u00A0"}, {"\u202F", "\\u202F"},
      {"\u2028", "\\u2028"}, {"\u2029", "\\u2029"}, {"\uFEFF", "\\uFEFF"}};
  if (is_plain(text)) return std::string(text);
  std::string quoted = "\"";
  while (!text.empty()) {
    const auto* const escape = std::ranges::find_if(
        kEscapes, [&](const auto& each) { return text.starts_with(each.first); });
    const auto byte = [&](std::size_t at) { return static_cast<unsigned char>(text[at]); };
    std::size_t size = 1;
    if (escape != std::end(kEscapes)) {
      quoted += escape->second;
      size = escape->first.size();
    } else if (byte(0) < ' ' || byte(0) == 0x7F || (byte(0) == 0xC2 && byte(1) < 0xA0)) {
      size = byte(0) == 0xC2 ? 2 : 1;
      quoted += formatted("\\u{:04X}", unsigned{byte(size - 1)});
    } else {
      quoted += text.front();
    }
    text.remove_prefix(size);
  }
  return quoted + '"';
}

std::string list(const Texts& texts) {
  Texts items;
  items.reserve(texts.size());
  for (const std::string& text : texts) items.push_back(scalar(text));
  return formatted("[{}]", join(items));
}

std::string comment(std::string_view indent, std::string_view text) {
  const std::size_t room = kWidth - indent.size() - 2;
  std::string lines;
  while (!text.empty()) {
    const std::size_t cut = text.size() <= room ? text.size() : text.rfind(' ', room);
    lines += formatted("{}# {}\n", indent, text.substr(0, cut));
    text.remove_prefix(cut < text.size() ? cut + 1 : text.size());
  }
  return lines;
}

std::string without_variables(std::string text) {
  for (std::size_t at = text.find("${"); at != std::string::npos; at = text.find("${", at + 3)) {
    text.insert(at, 1, '$');
  }
  return text;
}

/// `name`, unless that is the input, wherever the pipeline is saved.
std::string output_name(const std::string& name, std::string_view input) {
  const std::string real = real_path(input);
  const bool is_input = name == name_of(input) || name == name_of(real) || real_path(name) == real;
  return is_input ? formatted("{}-2{}", stem_of(name), extension_of(name)) : name;
}

Texts csv_options(const ReadOptions& read, std::string_view path) {
  Texts options;
  const auto add = [&](std::string_view key, std::string_view value) {
    options.push_back(formatted("{}: {}", key, value));
  };
  const char delimiter = read.delimiter.value_or(',');
  if (delimiter != ',' || !path.ends_with(".csv")) add("delimiter", scalar({&delimiter, 1}));
  if (read.skip_rows) add("skip_rows", std::to_string(*read.skip_rows));
  if (!read.has_header) add("has_header", "false");
  if (!read.comment.empty()) add("comment", scalar(read.comment));
  if (!read.null_values.empty()) add("null_values", list(read.null_values));
  if (read.decimal_separator) add("decimal_separator", scalar({&*read.decimal_separator, 1}));
  if (!read.thousands_separator.empty()) {
    add("thousands_separator", scalar(read.thousands_separator));
  }
  return options;
}

Texts json_options(const ReadOptions& read) {
  if (!read.json_shape) return {"record_path: " + scalar(join(read.record_path, "."))};
  if (read.json_shape == JsonShape::Array) return {};
  return {read.json_shape == JsonShape::Lines ? "format: ndjson" : "format: object"};
}

std::string option_lines(std::string_view path, const ReadOptions& read) {
  if (is_typed(read.format)) return {};
  std::string lines;
  Texts options = read.format == Format::Csv ? csv_options(read, path) : json_options(read);
  if (!read.encoding.empty()) options.push_back("encoding: " + scalar(read.encoding));
  if (!options.empty()) lines += formatted("{}options:\n", kConfig);
  for (const std::string& option : options) lines += formatted("{}{}\n", kItem, option);
  return lines;
}

std::string column_line(const ColumnSpec& column, bool read_all) {
  const Type type = column.type;
  const std::string_view kind = kind_name(type.kind);
  std::string line = formatted("{}- {{name: {}, type: ", kItem, scalar(column.name.text));
  line += type.nullable && type.kind != Kind::Any ? formatted("{{nullable: {}}}", kind) : kind;
  if (type.scale != Type::kUnknownScale && read_all) line += formatted(", scale: {}", +type.scale);
  if (!column.date_formats.empty()) line += ", format: " + scalar(column.date_formats.front());
  if (!column.source_name.empty()) line += ", source_name: " + scalar(column.source_name);
  if (column.inferred) line += ", inferred: true";
  if (column.literal_name) line += ", literal_name: true";
  if (column.required) line += ", required: true";
  return line + "}\n";
}

std::string schema_lines(const Inference& found) {
  if (found.options.columns.empty()) return comment(kConfig, "The file declares its own columns.");
  std::string lines = formatted("{}schema:\n", kConfig);
  for (std::size_t i = 0; i < found.options.columns.size(); ++i) {
    lines += comment(kItem, found.column_notes[i]);
    lines += column_line(found.options.columns[i], found.trial.read_all);
  }
  return lines;
}

/// An order that is not known to hold stays a comment, as a run would sort the rows into it.
std::string order_lines(const Inference& found) {
  if (found.trial.order.empty()) return {};
  Texts keys;
  for (const auto& [column, descending] : found.trial.order) {
    const std::string name = scalar(found.options.columns[column].name.text);
    keys.push_back(descending ? formatted("{{field: {}, order: desc}}", name) : name);
  }
  const bool holds = found.trial.read_all;
  return comment(kConfig, holds
                              ? "The rows are in this order, which lets totals stream. Every run "
                                "checks it."
                              : "If the other rows are in this order too, it lets totals stream.") +
         formatted("{}{}sort_order: [{}]\n", kConfig, holds ? "" : "# ", join(keys));
}

std::string sink_lines(std::string_view path, const Inference& found) {
  std::string lines =
      formatted("  - type: sink\n    name: out\n    input: rows\n    config:\n      path: {}\n",
                output_name(found.has_maps ? "out.ndjson" : "out.csv", path));
  if (found.has_maps)
    return lines + comment(kConfig, "CSV cannot hold this file's nested columns.");
  if (found.array_columns.empty()) return lines;
  lines += comment(kConfig, "Arrays are written as JSON.") + formatted("{}join_values:\n", kConfig);
  for (const std::string& name : found.array_columns) {
    lines += formatted("{}- {{field: {}, on_conflict: encode_json}}\n", kItem, scalar(name));
  }
  return lines;
}

std::string failure_lines(std::string_view path, const infer::Trial& trial) {
  if (trial.failed_rows == 0) return {};
  return '\n' +
         comment("", formatted("{} cannot be read, and will be set aside. The first is {}.",
                               counted(trial.failed_rows, "row"), trial.first_failure)) +
         formatted("error_handling:\n  strategy: continue\n  dlq: {{path: {}}}\n",
                   output_name("rejected.csv", path));
}

std::string heading(const Inference& found) {
  if (is_typed(found.options.format)) return "# Made by `headrace init`.\n";
  const std::string rows = counted(found.trial.rows, "row");
  return comment("", found.trial.read_all
                         ? formatted("Made by `headrace init` from the file's {}.", rows)
                         : formatted("Made by `headrace init` from the first {}. A later row that "
                                     "does not fit these types stops the run.",
                                     rows));
}

}  // namespace

std::string starter_pipeline(std::string_view path, const Inference& found) {
  constexpr std::string_view kFormats[] = {"csv", "json", "parquet", "arrow"};
  std::string text = heading(found);
  text += "nodes:\n  - type: source\n    name: rows\n    config:\n";
  text += formatted("{}path: {}\n", kConfig, scalar(path));
  text += formatted("{}type: {}\n", kConfig, kFormats[std::to_underlying(found.options.format)]);
  for (const std::string& note : found.notes) text += comment(kConfig, note);
  text += option_lines(path, found.options) + schema_lines(found) + order_lines(found);
  text += '\n' + sink_lines(path, found) + failure_lines(path, found.trial);
  return without_variables(std::move(text));
}

}  // namespace headrace::cli
