#include "format/csv/writer.h"

#include <algorithm>
#include <cctype>
#include <string>

#include "base/buffer.h"
#include "base/strings.h"
#include "column/parse.h"
#include "column/print.h"
#include "format/writer.h"

namespace headrace::csv {
namespace {

using OnConflict = JoinValues::OnConflict;

// A list is boxed, a row of a nested column, or the JSON text of an undeclared array. For each,
// `for_each_item` calls `visit(text, kind)`.

void for_each_item(const Value& list, const auto& visit) {
  for (const Value& item : list.array()) visit(to_text(item), item.kind());
}

void for_each_item(const NestedRow& list, const auto& visit) {
  const ColumnPrinter& items = list.printer.members().front();
  const auto [first, count] = list.printer.column().ranges()[list.row];
  ByteWriter room;
  for (Row row = first; row < first + count; ++row) {
    if (is_boxed(items.column().kind())) {
      const Value item = items.column().value(row);
      visit(to_text(item), item.kind());
    } else {
      visit(items.text(row, room), items.column().kind());
    }
  }
}

void for_each_item(json_text::Token list, const auto& visit) {
  TextArena arena;
  json_text::PartReader reader(list, arena);
  for (json_text::Part item; reader.next(item);) {
    const Kind scalar = item.token.tag == json_text::Tag::Fraction ? Kind::Float : Kind::String;
    visit(item.token.text(), item.token.is_nested() ? Kind::Array : scalar);
  }
}

std::string respelt(std::string_view printed, Kind kind, const SinkOptions& options) {
  std::string text(printed);
  if (const auto bytes = respelling(kind, options))
    std::ranges::replace(text, bytes->first, bytes->second);
  return text;
}

/// As `for_each_item`, with the texts that are written.
void for_each_written_item(const auto& list, const SinkOptions& options, const auto& visit) {
  for_each_item(list, [&](std::string_view item, Kind kind) {
    respelling(kind, options) ? visit(respelt(item, kind, options), kind) : visit(item, kind);
  });
}

void append_whole(const Value& list, ByteWriter& out) { append_json(list, kCellStyle, 0, out); }
void append_whole(const NestedRow& list, ByteWriter& out) {
  list.printer.append_json(list.row, 0, out);
}
void append_whole(json_text::Token list, ByteWriter& out) { out.append(list.text()); }

void append_escaped(std::string_view item, const JoinValues& join, ByteWriter& out) {
  for (std::size_t i = 0; i < item.size(); ++i) {
    const std::string_view rest = item.substr(i);
    if (rest.starts_with(join.delimiter) || rest.starts_with(join.escape)) out.append(join.escape);
    out.append(item[i]);
  }
}

void append_list(const auto& list, std::string_view column, const SinkOptions& options,
                 ByteWriter& out) {
  const JoinValues& join = join_rule(options, column);
  ByteWriter text;
  if (join.on_conflict == OnConflict::EncodeJson) {
    append_whole(list, text);
    if (text.view() == "[]") return;
  } else {
    bool is_first = true;
    for_each_written_item(list, options, [&](std::string_view item, Kind /*kind*/) {
      if (!std::exchange(is_first, false)) text.append(join.delimiter);
      if (join.on_conflict == OnConflict::Escape) return append_escaped(item, join, text);
      text.append(item);
    });
  }
  append_csv_text(text.view(), options, out);
}

std::optional<RowFailure> check_list(const auto& list, std::string_view column,
                                     const SinkOptions& options) {
  const JoinValues& join = join_rule(options, column);
  if (join.on_conflict == OnConflict::EncodeJson) return std::nullopt;
  std::optional<RowFailure> failure;
  for_each_written_item(list, options, [&](std::string_view item, Kind kind) {
    const bool is_nested = is_boxed(kind);
    const bool collides = join.on_conflict == OnConflict::Error && item.contains(join.delimiter);
    if (failure || (!is_nested && !collides)) return;
    failure = RowFailure{.field = std::string(column), .value = std::string(item)};
    if (is_nested) {
      failure->message =
          "nested values cannot be joined into a CSV cell; set `on_conflict: encode_json` under "
          "`join_values`, or write JSON";
      return;
    }
    failure->category = kJoinCollision;
    failure->message = formatted(
        "a value holds `{}`, which joins the values of the cell; under `join_values`, set another "
        "`delimiter` or `on_conflict: escape`",
        printable(join.delimiter));
  });
  return failure;
}

}  // namespace

const JoinValues& join_rule(const SinkOptions& options, std::string_view column) {
  static const JoinValues kDefault;
  for (const JoinValues& join : options.join_values) {
    if (join.field.text == column) return join;
  }
  return kDefault;
}

std::optional<RowFailure> check_csv_value(const Value& value, std::string_view column,
                                          const SinkOptions& options) {
  if (value.kind() == Kind::Array) return check_list(value, column, options);
  if (value.kind() != Kind::Map) return std::nullopt;
  return RowFailure{
      .message = "a CSV cell cannot hold a map; emit its entries as columns, or write JSON",
      .field = std::string(column),
      .value = to_text(value)};
}

std::optional<RowFailure> check_csv_value(const NestedRow& list, std::string_view column,
                                          const SinkOptions& options) {
  return check_list(list, column, options);
}

std::optional<RowFailure> check_csv_value(json_text::Token list, std::string_view column,
                                          const SinkOptions& options) {
  return check_list(list, column, options);
}

bool scalars_can_hold_delimiter(const SinkOptions& options) {
  const char delimiter = options.delimiter;
  return std::isalnum(static_cast<unsigned char>(delimiter)) != 0 ||
         std::string_view("+-.:").contains(delimiter) || delimiter == options.decimal_separator ||
         (delimiter == ' ' && options.is_for_excel);
}

std::optional<std::pair<char, char>> respelling(Kind kind, const SinkOptions& options) {
  if ((kind == Kind::Float || kind == Kind::Decimal) && options.decimal_separator != '.')
    return std::pair('.', options.decimal_separator);
  // With the `T`, Excel takes it for text.
  if (kind == Kind::DateTime && options.is_for_excel) return std::pair('T', ' ');
  return std::nullopt;
}

std::string_view null_cell(const WriteRequest& request) {
  const SinkOptions& options = own(request.options);
  // A lone cell is written so, and there no type would tell it from quoted text afterwards.
  if (options.null_value.empty() && request.names.empty() && options.quotes_text()) return "\"\"";
  return options.null_value;
}

void append_cell(std::string_view text, Kind kind, const SinkOptions& options, ByteWriter& out) {
  const QuoteStyle style = options.quote_style;
  if (style == QuoteStyle::Never || text.empty()) return out.append(text);
  const bool is_quoted = style == QuoteStyle::Always || text == options.null_value ||
                         (style == QuoteStyle::NonNumeric && !is_numeric(kind));
  is_quoted ? append_quoted_cell(text, out) : append_csv_cell(text, options.delimiter, out);
}

void append_csv_text(std::string_view text, const SinkOptions& options, ByteWriter& out) {
  // An undeclared column holds its numbers as text, and "-5" is no formula.
  const auto is_number = [&] {
    std::string plain(text);
    std::ranges::replace(plain, options.decimal_separator, '.');
    return parse_float(plain).has_value();
  };
  if (options.escape_formulas && !text.empty() && starts_formula(text[0]) && !is_number()) {
    append_cell(std::string("'").append(text), Kind::String, options, out);
  } else {
    append_cell(text, Kind::String, options, out);
  }
}

void append_csv_value(const Value& value, std::string_view column, const SinkOptions& options,
                      ByteWriter& out) {
  switch (value.kind()) {
    case Kind::String: return append_csv_text(value.as<std::string>(), options, out);
    case Kind::Array: return append_list(value, column, options, out);
    case Kind::Null: return out.append(options.null_value);
    default:
      return append_cell(respelt(to_text(value), value.kind(), options), value.kind(), options,
                         out);
  }
}

void append_csv_value(const NestedRow& list, std::string_view column, const SinkOptions& options,
                      ByteWriter& out) {
  append_list(list, column, options, out);
}

void append_csv_value(json_text::Token list, std::string_view column, const SinkOptions& options,
                      ByteWriter& out) {
  append_list(list, column, options, out);
}

}  // namespace headrace::csv
