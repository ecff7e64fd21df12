#include "format/shared_keys.h"

#include <ranges>

#include "format/encoding.h"

namespace headrace {

using namespace config;

std::vector<std::string> dotted_path(const Name& path, std::string_view code) {
  auto keys = std::ranges::to<std::vector<std::string>>(std::views::split(path.text, '.'));
  const bool anchored = path.text.starts_with("$.") || path.text.starts_with('/');
  if (!anchored && !keys.empty() && std::ranges::none_of(keys, &std::string::empty)) return keys;
  Diagnostic::error(code, formatted("`{}` is not a path of keys", printable(path.text)))
      .at(path.span)
      .help("join the keys with single dots, with no `$.` or `/` in front: `data.rows`")
      .raise();
}

std::vector<SplitToRows> read_split_to_rows(const Yaml::Entry& entry) {
  check_distinct(read_names(entry.value), "split_to_rows", "E358");
  std::vector<SplitToRows> splits;
  std::vector<Name> positions;
  for (const Yaml& item : entry.value.items) {
    const Name field = field_of(item).name();
    dotted_path(field, "E358");
    for (const SplitToRows& earlier : splits) {
      if (!earlier.extract || !field.text.starts_with(earlier.field.text + '.')) continue;
      raise_bad_split(field, "lies inside a field whose keys `mode: extract` has lifted",
                      formatted("give `{}` `mode: split`", printable(earlier.field.text)));
    }
    const Yaml& position = item["position_column"];
    if (position) positions.push_back(position.name());
    splits.push_back({field, read_flag(item["keep_empty"], true), item["mode"].text != "split",
                      read_text_or(position, "")});
  }
  check_distinct(positions, "position_column", "E358");
  return splits;
}

std::string read_encoding(const Yaml::Entry& entry) {
  const Yaml& value = entry.value;
  if (is_known_encoding(value.text)) return value.text;
  Diagnostic::error("E521", formatted("the encoding `{}` is not known", printable(value.text)))
      .at(value.span)
      .help("use a name that iconv knows, such as `windows-1252`, `utf-16le` or `shift_jis`")
      .raise();
}

std::vector<SplitValues> read_split_values(const Yaml::Entry& entry) {
  check_distinct(read_names(entry.value), "split_values", "E358");
  std::vector<SplitValues> splits;
  splits.reserve(entry.value.items.size());
  for (const Yaml& item : entry.value.items) {
    splits.push_back({field_of(item).name(), read_text_or(item["delimiter"], ";"),
                      read_text_or(item["escape"], ""), read_flag(item["json"], false)});
  }
  return splits;
}

void settle_split_values(ReadOptions& options) {
  for (const SplitValues& split : options.split_values) {
    for (ColumnSpec& column : options.columns) {
      const Type type = column.type;
      const bool is_list = type.kind == Kind::Array && type.has_members() && type.length == 0;
      if (column.multiple || !is_list || column.name_in_file() != split.field.text) continue;
      column.type = type.element();
      column.multiple = true;
    }
    if (!is_multiple(options, split.field)) {
      raise_bad_split(split.field, "is in `split_values`, but no `multiple` column reads it",
                      "declare the column `multiple: true`, and name it here as the file does");
    }
    if (split.delimiter.empty()) {
      raise_bad_split(split.field, "is split at an empty `delimiter`", "leave it out to use `;`");
    }
    if (split.json && !split.escape.empty()) {
      raise_bad_split(split.field, "has both `json` and `escape`", "keep one of them");
    }
    if (split.escape.size() > 1 || split.escape == split.delimiter) {
      raise_bad_split(split.field, "has an `escape` that cannot be used",
                      "use one ASCII character that is not the delimiter");
    }
  }
  for (const SplitToRows& split : options.split_to_rows) {
    if (!is_multiple(options, split.field)) continue;
    raise_bad_split(split.field, "is in `split_to_rows`, and also a `multiple` column",
                    "choose one row for each element, or one array");
  }
}

bool is_multiple(const ReadOptions& options, const Name& field) {
  const auto found = std::ranges::find(options.columns, field.text, &ColumnSpec::name_in_file);
  return found != options.columns.end() && found->multiple;
}

void raise_bad_split(const Name& field, std::string_view fault, std::string help) {
  Diagnostic::error("E358", formatted("`{}` {}", printable(field.text), fault))
      .at(field.span)
      .help(std::move(help))
      .raise();
}

void check_thousands_separator(const Yaml& mark, char point) {
  if (!mark) return;
  if (mark.text.empty() || mark.text.find_first_of("0123456789+-eE") != std::string::npos) {
    Diagnostic::error("E443",
                      "`thousands_separator` must be a mark that is no other part of a number")
        .at(mark.span)
        .help(R"(for example ",", ".", "'" or " ")")
        .raise();
  }
  if (mark.text.contains(point)) {
    Diagnostic::error("E444", "the thousands separator and the decimal separator must differ")
        .at(mark.span)
        .help(R"(for numbers such as 1.234,5, set `decimal_separator: ","` as well)")
        .raise();
  }
}

void check_cells_are_split(const ReadOptions& read) {
  for (const ColumnSpec& column : read.columns) {
    const auto splits = [&](const SplitValues& s) { return s.field.text == column.name_in_file(); };
    if (!column.multiple || std::ranges::any_of(read.split_values, splits)) continue;
    Diagnostic::error("E361", formatted("`{}` is `multiple`, but a cell of {} holds one text",
                                        printable(column.name.text), read.format->a_file))
        .at(column.name.span)
        .help(formatted("add `split_values: [{}]` to split it at `;`",
                        printable(column.name_in_file())))
        .raise();
  }
}

void settle_encoding(const Yaml& written, WriteOptions& options) {
  if (leaves_byte_order_open(options.encoding)) {
    options.encoding += "LE";
    options.include_bom = true;
  }
  options.encoding = iconv_name(options.encoding);
  if (!options.include_bom || options.encoding.empty()) return;
  if (ByteWriter mark; Transcoder::to(options.encoding).convert("\uFEFF", mark)) return;
  options.include_bom = false;
  if (!written["include_bom"]) return;
  Diagnostic::error("E444", formatted("{} has no byte order mark", options.encoding))
      .at(written["include_bom"].span)
      .help("remove `include_bom`")
      .raise();
}

}  // namespace headrace
