#include "format/csv/writer.h"

#include <string>

#include "base/buffer.h"
#include "base/strings.h"
#include "column/parse.h"
#include "column/print.h"
#include "format/writer.h"

namespace headrace::csv {
namespace {

using OnConflict = JoinValues::OnConflict;

void append_escaped(std::string_view item, const JoinValues& join, std::string& out) {
  for (std::size_t i = 0; i < item.size(); ++i) {
    const std::string_view rest = item.substr(i);
    if (rest.starts_with(join.delimiter) || rest.starts_with(join.escape)) out += join.escape;
    out += item[i];
  }
}

std::string joined(const Value& array, const JoinValues& join) {
  if (array.array().empty()) return {};
  if (join.on_conflict == OnConflict::EncodeJson) return to_text(array);
  std::string text;
  for (const Value& item : array.array()) {
    if (&item != array.array().data()) text += join.delimiter;
    if (join.on_conflict == OnConflict::Escape) {
      append_escaped(to_text(item), join, text);
    } else {
      text += to_text(item);
    }
  }
  return text;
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
  const auto failure = [&](const Value& culprit, std::string why, std::string_view category = {}) {
    return RowFailure{.message = std::move(why),
                      .field = std::string(column),
                      .value = to_text(culprit),
                      .category = category};
  };
  if (value.kind() == Kind::Map) {
    return failure(value,
                   "a CSV cell cannot hold a map; emit its entries as columns, or write JSON");
  }
  if (value.kind() != Kind::Array) return std::nullopt;
  const JoinValues& join = join_rule(options, column);
  if (join.on_conflict == OnConflict::EncodeJson) return std::nullopt;
  for (const Value& item : value.array()) {
    if (is_boxed(item.kind())) {
      return failure(item,
                     "nested values cannot be joined into a CSV cell; set `on_conflict: "
                     "encode_json` under `join_values`, or write JSON");
    }
    if (join.on_conflict == OnConflict::Error && to_text(item).contains(join.delimiter)) {
      return failure(item,
                     formatted("a value holds `{}`, which joins the values of the cell; under "
                               "`join_values`, set another `delimiter` or `on_conflict: escape`",
                               printable(join.delimiter)),
                     kJoinCollision);
    }
  }
  return std::nullopt;
}

void append_csv_text(std::string_view text, const SinkOptions& options, ByteWriter& out) {
  // An undeclared column holds its numbers as text, and "-5" is no formula.
  if (options.escape_formulas && !text.empty() && starts_formula(text[0]) && !parse_float(text)) {
    append_csv_cell(std::string("'").append(text), options.delimiter, out);
  } else {
    append_csv_cell(text, options.delimiter, out);
  }
}

void append_csv_value(const Value& value, std::string_view column, const SinkOptions& options,
                      ByteWriter& out) {
  switch (value.kind()) {
    case Kind::String: return append_csv_text(value.as<std::string>(), options, out);
    case Kind::Array:
      return append_csv_text(joined(value, join_rule(options, column)), options, out);
    default: return append_csv_cell(to_text(value), options.delimiter, out);
  }
}

}  // namespace headrace::csv
