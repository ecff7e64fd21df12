// `headrace init`, and the pipeline file that it prints.
#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/address.h"
#include "base/paths.h"
#include "base/strings.h"
#include "cli/arguments.h"
#include "cli/console.h"
#include "column/print.h"
#include "dialect/document.h"
#include "dialect/readers.h"
#include "exec/spill/spill_file.h"
#include "format/encoding.h"
#include "format/file_format.h"
#include "format/infer/infer.h"
#include "format/zip_members.h"
#include "storage/file_system.h"
#include "storage/input_file.h"
#include "storage/scratch.h"

namespace headrace::cli {
namespace {

using dialect::scalar_text;
using infer::Inference;
using Texts = std::vector<std::string>;

constexpr std::size_t kWidth = 100;
constexpr std::string_view kConfig = "      ";
constexpr std::string_view kItem = "        ";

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

/// `name`, unless that is the input, wherever the pipeline is saved.
std::string output_name(const std::string& name, std::string_view input) {
  const std::string real = real_path(input);
  const bool is_input = name == name_of(input) || name == name_of(real) || real_path(name) == real;
  return is_input ? formatted("{}-2{}", stem_of(name), extension_of(name)) : name;
}

std::string option_text(const Value& value) {
  if (value.kind() == Kind::String) return scalar_text(value.as<std::string>());
  if (value.kind() != Kind::Array) return to_text(value);
  Texts items;
  for (const Value& item : value.array()) items.push_back(option_text(item));
  return formatted("[{}]", join(items));
}

std::string option_lines(const Value::Map& options) {
  std::string lines = options.empty() ? "" : formatted("{}options:\n", kConfig);
  for (const auto& [key, value] : options)
    lines += formatted("{}{}: {}\n", kItem, key, option_text(value));
  return lines;
}

std::string column_line(const ColumnSpec& column, bool read_all) {
  const Type type = column.type;
  const std::string kind =
      type.has_members() ? scalar_text(describe(type)) : std::string(kind_name(type.kind));
  std::string line = formatted("{}- {{name: {}, type: ", kItem, scalar_text(column.name.text));
  line += type.nullable && type.kind != Kind::Any ? formatted("{{nullable: {}}}", kind) : kind;
  if (type.scale != Type::kUnknownScale && read_all) line += formatted(", scale: {}", +type.scale);
  if (!column.date_formats.empty())
    line += ", format: " + scalar_text(column.date_formats.front().text());
  if (!column.source_name.empty()) line += ", source_name: " + scalar_text(column.source_name);
  if (column.field)
    line += formatted(", start: {}, width: {}", column.field->start, column.field->width);
  if (column.field && is_numeric(type.kind) && !column.field->is_right_justified)
    line += ", justify: left";
  if (column.multiple) line += ", multiple: true";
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
    const std::string name = scalar_text(found.options.columns[column].name.text);
    keys.push_back(descending ? formatted("{{field: {}, order: desc}}", name) : name);
  }
  const bool holds = found.trial.read_all;
  return comment(kConfig, holds
                              ? "The rows are in this order, which lets totals stream. Every run "
                                "checks it."
                              : "If the other rows are in this order too, it lets totals stream.") +
         formatted("{}{}sort_order: [{}]\n", kConfig, holds ? "" : "# ", join(keys));
}

bool holds_kind(Type type, Kind kind) {
  return type.kind == kind || std::ranges::any_of(type.members(), [kind](const Member& member) {
           return holds_kind(member.type, kind);
         });
}

/// Text would show bytes in hex, and JSON has no NaN.
bool needs_typed_output(std::span<const StoredColumn> columns, bool is_json) {
  return std::ranges::any_of(columns, [is_json](const StoredColumn& column) {
    const bool becomes_json = is_json || is_boxed(column.type.kind);
    return holds_kind(column.type, Kind::Binary) ||
           (becomes_json && holds_kind(column.type, Kind::Float));
  });
}

std::string exclusion_lines(std::span<const StoredColumn> columns) {
  std::string lines;
  Texts names;
  for (const StoredColumn& column : columns) {
    if (column.lacking.empty()) continue;
    lines += comment(kConfig, formatted("Headrace lacks the type of `{}`: {}.",
                                        printable(column.name), printable(column.lacking)));
    names.push_back(scalar_text(column.name));
  }
  return names.empty() ? lines : lines + formatted("{}exclude: [{}]\n", kConfig, join(names));
}

/// `stored` are the columns of a file that declares its own.
std::string sink_lines(std::string_view path, const Inference& found,
                       std::span<const StoredColumn> stored) {
  const bool stays_typed = needs_typed_output(stored, found.has_maps);
  std::string name = found.has_maps ? "out.ndjson" : "out.csv";
  if (stays_typed) name = formatted("out{}", found.options.format->extensions.front().ending);
  std::string lines =
      formatted("  - type: sink\n    name: out\n    input: rows\n    config:\n      path: {}\n",
                output_name(name, path));
  lines += exclusion_lines(stored);
  if (stays_typed)
    return lines + comment(kConfig, "Text cannot hold all of this file's values as they are.");
  if (found.has_maps)
    return lines + comment(kConfig, "CSV cannot hold this file's nested columns.");
  if (found.array_columns.empty()) return lines;
  lines += comment(kConfig, "Arrays are written as JSON.") + formatted("{}join_values:\n", kConfig);
  for (const std::string& name : found.array_columns) {
    lines += formatted("{}- {{field: {}, on_conflict: encode_json}}\n", kItem, scalar_text(name));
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
  if (found.options.format->has_schema) return "# Made by `headrace init`.\n";
  const std::string rows = counted(found.trial.rows, "row");
  return comment("", found.trial.read_all
                         ? formatted("Made by `headrace init` from the file's {}.", rows)
                         : formatted("Made by `headrace init` from the first {}. A later row that "
                                     "does not fit these types stops the run.",
                                     rows));
}

std::string path_lines(std::string_view path) {
  const std::string shown = shown_address(path);
  std::string line = formatted("{}path: {}\n", kConfig, scalar_text(shown));
  if (!is_web_address(path) || shown == normal_address(path)) return line;
  return comment(kConfig, "A secret is hidden. Put an environment variable in its place.") + line;
}

/// Reads `path` as `found` says, and writes every row to a file that is not the input.
std::string starter_pipeline(std::string_view path, std::string_view member, const Inference& found,
                             std::span<const StoredColumn> stored) {
  std::string text = heading(found);
  text += "nodes:\n  - type: source\n    name: rows\n    config:\n";
  text += path_lines(path);
  text += member;
  text += formatted("{}type: {}\n", kConfig, found.options.format->name);
  for (const std::string& note : found.notes) text += comment(kConfig, note);
  text += option_lines(found.written_options) + schema_lines(found) + order_lines(found);
  text += '\n' + sink_lines(path, found, stored) + failure_lines(path, found.trial);
  return dialect::without_variables(std::move(text));
}

FileStatus status_of_file(const std::string& path) {
  const StatusOrError status = file_status(path);
  if (!status && status.error() == std::errc::no_such_file_or_directory)
    Diagnostic::error("E216", formatted("there is no file `{}`", printable(path))).raise();
  if (!status) raise_io_error("read", path, status.error().value());
  if (status->kind == FileStatus::Kind::Folder) {
    Diagnostic::error("E450", formatted("`{}` is a folder", printable(path)))
        .help("name one of its files, then put a `glob` in place of the pipeline's `path`")
        .raise();
  }
  if (!is_utf8(path)) {
    Diagnostic::error("E450",
                      formatted("a pipeline cannot name `{}`: it is not UTF-8", printable(path)))
        .help("rename the file")
        .raise();
  }
  return *status;
}

/// Makes `input` the member that is asked for, or else the first whose name shows a format. Returns
/// the lines that select it.
std::string choose_member(InputFile& input, const std::optional<std::string>& wanted) {
  const std::vector<InputFile> members = members_of(input);
  auto chosen = std::ranges::find_if(members, [&](const InputFile& each) {
    return wanted ? path_in_archive(each) == *wanted
                  : dialect::format_shown(each.name, false).has_value();
  });
  if (chosen == members.end() && !wanted) chosen = members.begin();
  if (chosen == members.end()) {
    Diagnostic::error("E661", formatted("{} holds no such file", printable(input.name)))
        .note(members.empty() ? "it is empty" : "it holds " + listed_members(members))
        .raise();
  }
  input = *chosen;
  const std::string note = formatted(
      "The archive holds {}. A pattern such as \"*{}\" reads several. For the columns of another, "
      "use `headrace init --member`.",
      listed_members(members), printable(extension_of(input.name)));
  // With a slash, it cannot also match a file of that name in a folder.
  const std::string path = with_backslashes(path_in_archive(input), "*?[\\");
  const bool has_twin = !path.contains('/') &&
                        std::ranges::count(members, name_of(input.name), [](const InputFile& each) {
                          return name_of(each.name);
                        }) > 1;
  return comment(kConfig, members.size() > 1 ? note : "") +
         formatted("{}member: {}\n", kConfig, scalar_text(has_twin ? "./" + path : path));
}

ReadOptions options_for(const FileFormat& format, const InitArguments& arguments) {
  if (!arguments.sheet) return {.format = format};
  if (!std::ranges::contains(format.source_keys, "sheet", &SourceKey::name))
    Diagnostic::error("E450", formatted("`--sheet` has no meaning for {}", format.a_file)).raise();
  return dialect::read_source_options(
      config::yaml_of(
          Value(Value::Map{{"options", Value(Value::Map{{"sheet", Value(*arguments.sheet)}})}}),
          {}),
      {&format}, {});
}

}  // namespace

ExitCode perform(const InitArguments& arguments) {
  const std::string path(arguments.file == "-" ? kStandardInput : arguments.file);
  check_address(path);
  InputFile input{path, arguments.file, status_of_file(path).size};
  if (is_stream(path)) {
    input.copy = SpillSpace(default_spill_dir()).spool({}, *open_input(input), {});
    input.size = input.copy->size();
  }

  const std::string member =
      arguments.member || is_zip_name(input.name) ? choose_member(input, arguments.member) : "";

  const infer::Inference found = infer::infer_reading(
      input, arguments.sample_rows.value_or(infer::kAllRows),
      [&](const FileFormat& format) { return options_for(format, arguments); });
  print_data(
      starter_pipeline(arguments.file, member, found, found.options.format->read_schema(input)));
  if (!found.options.encoding.empty()) {
    print_diagnostic(Diagnostic::warning(
                         "W520", formatted("{} is not UTF-8, and its encoding is guessed to be {}",
                                           printable(arguments.file), found.options.encoding))
                         .note("a line then reads: " + found.encoding_example)
                         .help("if that is wrong, change the pipeline's `encoding`"));
  }
  if (found.trial.failed_rows > 0) {
    print_diagnostic(Diagnostic::warning("W451", formatted("{} of {} cannot be read",
                                                           counted(found.trial.failed_rows, "row"),
                                                           printable(arguments.file)))
                         .note("the first is " + found.trial.first_failure)
                         .help("the pipeline sets them aside as dead letters"));
  }
  return ExitCode::Ok;
}

}  // namespace headrace::cli
