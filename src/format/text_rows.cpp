#include "format/text_rows.h"

#include "base/diagnostic.h"
#include "column/extras.h"
#include "column/nested.h"
#include "format/encoding.h"

namespace headrace {

std::size_t CellGrid::fill_plain(std::size_t column, const Column& values, Type type,
                                 std::size_t first, std::size_t count) {
  if (is_boxed(values.kind())) {
    std::size_t bytes = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const Value value = shown_value(values, first + i, type);
      row(i)[column] = value.is_null() ? Text() : other_.copy(to_text(value));
      bytes += row(i)[column].size();
    }
    return bytes;
  }
  const std::size_t bytes =
      values.kind() == Kind::String
          ? fill(column, values.values<Text>().subspan(first, count), std::identity())
          : fill_scalars(column, values, type, first, count,
                         [](char* out, double value) { return print(out, value); });
  mask(column, values, first, count, {});
  return bytes;
}

void for_each_unusual_value(
    const WriteRequest& request, const OutputRows& rows, bool (*is_unusual)(Text),
    const std::function<void(Row, std::string_view name, const Value&)>& visit) {
  for (std::size_t i = 0; i < rows.columns.size(); ++i) {
    const Column& column = rows.columns[i];
    if (column.kind() < Kind::Binary) continue;
    for (Row row = 0; row < rows.size; ++row) {
      if (!column.is_null(row) &&
          (is_boxed(column.kind()) || is_unusual(column.values<Text>()[row])))
        visit(row, request.names[i], shown_value(column, row, request.types[i]));
    }
  }
  for (Row row = 0; row < rows.extras.size(); ++row) {
    const auto on_value = [&](std::string_view name, const Value& value) {
      if (!value.is_null() && !std::ranges::contains(request.skipped_extras, name))
        visit(row, name, value);
    };
    for_each_extra(
        rows.extras[row],
        [&](std::string_view name, Text text) {
          if (is_unusual(text)) on_value(name, Value(text));
        },
        on_value);
  }
}

void TextRows::encode_from(std::size_t first, const std::string& encoding) {
  if (encoding.empty() || first == size()) return;
  const std::size_t start = start_of(first);
  const std::string plain(text_.view().substr(start));
  text_.truncate(start);
  Transcoder encoder = Transcoder::to(encoding);
  for (std::size_t from = 0; std::size_t& end : std::span(ends_).subspan(first)) {
    const std::size_t to = end - start;
    HEADRACE_CHECK(encoder.convert(std::string_view(plain).substr(from, to - from), text_));
    from = to;
    end = text_.size();
  }
}

void raise_unwritable(const WriteRequest& request, std::string_view what, std::string_view why) {
  Diagnostic::error("E408", formatted("`{}` cannot write {}: {}", request.sink.text, what, why))
      .at(request.sink.span)
      .exits(ExitCode::Io)
      .raise();
}

std::string why_unencodable(const WriteOptions& options) {
  return formatted(
      "{} lacks one of its characters; choose another `encoding`, or replace the character",
      options.encoding);
}

std::string in_encoding(std::string_view text, const WriteRequest& request) {
  if (request.options.encoding.empty()) return std::string(text);
  ByteWriter bytes;
  if (!Transcoder::to(request.options.encoding).convert(text, bytes))
    raise_unwritable(request, formatted("`{}`", printable(text)), why_unencodable(request.options));
  return std::string(bytes.view());
}

std::string byte_order_mark(const WriteRequest& request) {
  return request.options.include_bom ? in_encoding("\uFEFF", request) : "";
}

}  // namespace headrace
