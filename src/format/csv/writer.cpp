// A CSV file has one header, but undeclared columns can first appear in any row. The header is
// their union, in the sequence in which they first appear. Rows are written with the columns known
// so far, and in the rare case that more turn up, the earlier rows get empty cells afterwards.
#include "format/csv/format.h"

#include "base/diagnostic.h"
#include "base/utf8.h"
#include "column/extras.h"
#include "column/print.h"
#include "format/csv/writer.h"
#include "format/encoding.h"
#include "format/growing_header.h"
#include "format/text_rows.h"

namespace headrace::csv {
namespace {

/// The empty string in nullable text. Any other empty cell is written so if it is alone in its row,
/// as many readers skip blank lines.
constexpr std::array<char, 2 + kPadding> kPaddedEmptyQuotes = {'"', '"'};
constexpr Text kEmptyQuotes(kPaddedEmptyQuotes.data(), 2);

bool quotes_empty_text(const WriteRequest& request, std::size_t column) {
  const SinkOptions& options = own(request.options);
  if (options.quote_style == QuoteStyle::Never) return false;
  if (options.quotes_text() && request.types[column].kind == Kind::String) return true;
  return is_nullable_text(request.types[column]) &&
         !std::ranges::contains(request.mapped_extras, request.names[column]);
}

bool is_nested_list(const Column& column) {
  return column.is_nested() && column.kind() == Kind::Array;
}

/// Turns rows into lines under one header, a grid at a time.
class LineEncoder {
 public:
  LineEncoder(const WriteRequest& request, const Header& header, std::size_t max_rows)
      : request_(request),
        options_(own(request.options)),
        header_(header),
        grid_(header.names.size(), max_rows) {
    if (const std::string_view null = null_cell(request); !null.empty())
      null_ = constants_.copy(null);
  }

  /// Returns the row at which it stopped.
  std::size_t encode(const OutputRows& rows, std::size_t first, ByteWriter& out,
                     std::vector<std::size_t>& ends) {
    while (first < rows.size) {
      const std::size_t wanted = std::min(grid_.capacity(), rows.size - first);
      grid_.clear();
      bytes_ = wanted * grid_.columns() * null_.size();
      blank_extras(wanted);
      const std::size_t count =
          rows.extras.empty() ? wanted : fill_extras(rows.extras.subspan(first, wanted));
      for (std::size_t i = 0; i < rows.columns.size(); ++i) fill(i, rows.columns[i], first, count);
      join_cells(count, out, ends);
      first += count;
      if (count < wanted) break;
    }
    return first;
  }

 private:
  /// A function from text to its cell, which is nearly always the text itself.
  auto text_cells() {
    const bool is_plain =
        !options_.quotes_text() && options_.null_value.empty() && !options_.escape_formulas;
    const SixteenBytes delimiters = SixteenBytes{} + static_cast<unsigned char>(options_.delimiter);
    return [this, is_plain, delimiters] [[gnu::always_inline]] (Text text) {
      const bool needs_quotes = has_byte(text, [&](SixteenBytes bytes) {
        return (bytes == delimiters) | (bytes == '"') | (bytes == '\n') | (bytes == '\r');
      });
      if (!needs_quotes && (is_plain || options_allow_bare(text))) [[likely]]
        return text;
      return grid_.build([this, text](ByteWriter& out) { append_csv_text(text, options_, out); });
    };
  }

  bool options_allow_bare(Text text) const {
    return !options_.quotes_text() &&
           (options_.null_value.empty() || text != options_.null_value) &&
           (!options_.escape_formulas || text.empty() || !starts_formula(text[0]));
  }

  Text value_cell(const auto& value, std::string_view name) {
    return grid_.build([&](ByteWriter& out) { append_csv_value(value, name, options_, out); });
  }

  void fill(std::size_t index, const Column& column, std::size_t first, std::size_t count) {
    if (column.kind() == Kind::String) {
      const std::span<const Text> values = column.values<Text>().subspan(first, count);
      const auto text_cell = text_cells();
      const auto or_quotes = [&] [[gnu::always_inline]] (Text text) {
        return text.empty() ? kEmptyQuotes : text_cell(text);
      };
      bytes_ += quotes_empty_text(request_, index) ? grid_.fill(index, values, or_quotes)
                                                   : grid_.fill(index, values, text_cell);
    } else if (is_boxed(column.kind())) {
      fill_boxed(index, column, first, count);
    } else {
      bytes_ += grid_.fill_scalars(index, column, request_.types[index], first, count,
                                   [](char* out, double value) { return print(out, value); });
      if (const auto bytes = respelling(column.kind(), options_))
        grid_.respell(index, count, bytes->first, bytes->second);
      quote_printed(index, column.kind(), count);
      if (column.kind() == Kind::Binary && quotes_empty_text(request_, index))
        quote_empty(index, count);
    }
    grid_.mask(index, column, first, count, null_);
  }

  void fill_boxed(std::size_t index, const Column& column, std::size_t first, std::size_t count) {
    const std::string& name = request_.names[index];
    const bool quotes_empty = quotes_empty_text(request_, index);
    const ColumnPrinter printer(column, request_.types[index], kCellStyle);
    bytes_ += grid_.fill_rows(index, column, first, count, [&](Row row) {
      if (is_nested_list(column)) return value_cell(NestedRow{printer, row}, name);
      const Value value = column.value(row);
      const Text cell = value.is_null() ? null_ : value_cell(value, name);
      return quotes_empty && cell.empty() && !value.is_null() ? kEmptyQuotes : cell;
    });
  }

  void quote_empty(std::size_t index, std::size_t count) {
    for (std::size_t row = 0; row < count; ++row) {
      if (Text& cell = grid_.row(row)[index]; cell.empty()) cell = kEmptyQuotes;
    }
    bytes_ += count * kEmptyQuotes.size();
  }

  void quote_printed(std::size_t index, Kind kind, std::size_t count) {
    const bool may_need = scalars_can_hold_delimiter(options_) ||
                          options_.quote_style == QuoteStyle::Always ||
                          (options_.quotes_text() && !is_numeric(kind));
    if (!may_need && options_.null_value.empty()) return;
    for (std::size_t row = 0; row < count; ++row) {
      Text& cell = grid_.row(row)[index];
      if (!may_need && cell != options_.null_value) continue;
      cell = grid_.build([&](ByteWriter& out) { append_cell(cell, kind, options_, out); });
      bytes_ += 2;
    }
  }

  /// The column of a row's `position`th undeclared name. Rows mostly repeat the row before.
  std::size_t place_of(Text name, std::size_t position) {
    if (position >= recent_.size() || !same_text(recent_[position].first, name)) [[unlikely]] {
      look_up(name, position);
    }
    return recent_[position].second;
  }

  [[gnu::noinline]] void look_up(Text name, std::size_t position) {
    if (position == recent_.size()) recent_.emplace_back();
    recent_[position] = {name, header_.place_of(name)};
  }

  void blank_extras(std::size_t count) const {
    for (std::size_t column = request_.names.size(); column < grid_.columns(); ++column) {
      for (std::size_t row = 0; row < count; ++row) grid_.row(row)[column] = null_;
    }
  }

  /// Returns the number of rows before the first with a column that the header lacks.
  std::size_t fill_extras(std::span<const Text> extras) {
    const auto text_cell = text_cells();
    for (std::size_t row = 0; row < extras.size(); ++row) {
      Text* const cells = grid_.row(row);
      std::size_t position = 0;
      bool fits = true;
      const auto put = [&](std::string_view name, Text cell) {
        const std::size_t place = place_of(name, position++);
        if (place < grid_.columns()) {
          cells[place] = cell;
          bytes_ += cell.size();
        } else if (place == Header::kMissing) {
          fits = false;
        }
      };
      const auto put_value = [&](std::string_view name, const auto& value) {
        const Text cell = value_cell(value, name);
        put(name,
            cell.empty() && request_.names.empty() && options_.quotes_text() ? kEmptyQuotes : cell);
      };
      const auto put_text = [&](std::string_view name, Text text) {
        put(name, text.empty() && options_.quotes_text() ? kEmptyQuotes : text_cell(text));
      };
      for_each_extra(extras[row], put_text, put_value, put_value);
      if (!fits) return row;
    }
    return extras.size();
  }

  void join_cells(std::size_t count, ByteWriter& text, std::vector<std::size_t>& ends) const {
    const std::size_t columns = grid_.columns();
    const char delimiter = options_.delimiter;
    char* out = text.reserve(bytes_ + (count * (columns + kEmptyQuotes.size() + 2)));
    const char* const start = out - text.size();
    const Text* cell = grid_.row(0);
    const bool quotes_lone_cell =
        columns == 1 && !writes_blank_lines(request_) && options_.quote_style != QuoteStyle::Never;
    const bool has_cr = request_.options.line_separator == LineSeparator::CrLf;
    ends.resize(ends.size() + count);
    for (std::size_t& end : std::span(ends).last(count)) {
      if (quotes_lone_cell && cell->empty()) out = std::ranges::copy(kEmptyQuotes, out).out;
      for (const Text* const row_end = cell + columns; cell != row_end; ++cell) {
        out = copy_text(out, *cell);
        *out++ = delimiter;
      }
      if (columns == 0) ++out;
      if (has_cr) (out++)[-1] = '\r';
      out[-1] = '\n';
      end = static_cast<std::size_t>(out - start);
    }
    text.commit(out);
  }

  const WriteRequest& request_;
  const SinkOptions& options_;
  const Header& header_;
  CellGrid grid_;
  TextArena constants_;
  Text null_ = kEmptyText;
  std::size_t bytes_ = 0;  // At least those of the grid's cells.
  std::vector<std::pair<Text, std::size_t>> recent_;
};

/// Why a cell as written would not be read back, where nothing is quoted.
std::string_view why_unquotable(std::string_view cell, const SinkOptions& options) {
  if (options.quote_style != QuoteStyle::Never) return {};
  if (cell.find_first_of(std::string{options.delimiter, '\r', '\n'}) != std::string_view::npos)
    return "it holds the delimiter or a line end, and `quote_style` is `never`";
  const bool reads_as_null = !cell.empty() && cell == options.null_value;
  return reads_as_null ? "it equals `null_value`, and `quote_style` is `never`" : "";
}

/// Fails the rows with a text that the encoding lacks, or that needs quotes where there are none.
void check_each_text(const WriteRequest& request, const OutputRows& rows, RowFailures& failures) {
  const SinkOptions& options = own(request.options);
  std::optional<Transcoder> encoder;
  if (!request.options.encoding.empty()) encoder.emplace(Transcoder::to(request.options.encoding));
  ByteWriter cell;
  ByteWriter room;
  const auto check = [&](Row row, std::string_view name, const Value& value) {
    if (value.is_null() || check_csv_value(value, name, options)) return;
    cell.clear();
    room.clear();
    append_csv_value(value, name, options, cell);
    std::string why(why_unquotable(cell.view(), options));
    if (encoder && !encoder->convert(cell.view(), room)) why = why_unencodable(request.options);
    if (!why.empty()) failures.add({row, std::move(why), std::string(name), to_text(value)});
  };
  for_each_unusual_value(request, rows, [](Text /*text*/) { return true; }, check);
}

class CsvWriter final : public Writer {
 public:
  explicit CsvWriter(const WriteRequest& request) : request_(request), header_(request) {}

  const WriteRequest& request() const { return request_; }
  std::shared_ptr<const Header> header() const { return header_.now(); }

  void check(const OutputRows& rows, RowFailures& failures) const override {
    if (checks_each_text(request_.options)) check_each_text(request_, rows, failures);
    const auto check_value = [&](Row row, std::string_view name, const auto& value) {
      if (auto failure = check_csv_value(value, name, own(request_.options))) {
        failure->row = row;
        failures.add(*std::move(failure));
      }
    };
    for (std::size_t i = 0; i < rows.columns.size(); ++i) {
      const Column& column = rows.columns[i];
      if (!is_boxed(column.kind())) continue;
      const ColumnPrinter printer(column, request_.types[i], kCellStyle);
      for (Row row = 0; row < rows.size; ++row) {
        if (column.is_null(row)) continue;
        if (is_nested_list(column)) {
          check_value(row, request_.names[i], NestedRow{printer, row});
        } else {
          check_value(row, request_.names[i], column.value(row));
        }
      }
    }
    if (!request_.extras_can_nest) return;
    const auto pass = [](std::string_view /*name*/, const auto& /*scalar*/) {};
    for (Row row = 0; row < rows.extras.size(); ++row) {
      for_each_extra(rows.extras[row], pass, pass,
                     [&](std::string_view name, json_text::Token array) {
                       if (!std::ranges::contains(request_.skipped_extras, name))
                         check_value(row, name, array);
                     });
    }
  }

  std::unique_ptr<RowBuffer> new_buffer() const override;

  void widen(Text extras) override { header_.widen(extras); }
  void settle(RowBuffer& rows) override;
  std::unique_ptr<FileWriter> new_file(bool with_header) override;

 private:
  const WriteRequest& request_;
  GrowingHeader header_;
};

/// Lines that all have the columns of one header.
class CsvRows final : public TextRows {
 public:
  explicit CsvRows(const CsvWriter& writer) : writer_(writer) {}

  std::size_t add(const OutputRows& rows, std::size_t first) override {
    if (size() == 0) header_ = writer_.header();
    const std::size_t before = size();
    const std::size_t end =
        LineEncoder(writer_.request(), *header_, rows.size).encode(rows, first, text_, ends_);
    encode_from(before, writer_.request().options.encoding);
    return end;
  }

  void settle() {
    const std::shared_ptr<const Header> narrower = std::exchange(header_, writer_.header());
    if (narrower == header_) return;
    const std::string& encoding = writer_.request().options.encoding;
    ByteWriter lines = std::exchange(text_, {});
    if (!encoding.empty()) {
      const ByteWriter encoded = std::exchange(lines, {});
      Transcoder::from(encoding).convert(encoded.view(), lines);
    }
    ends_.clear();
    LineWidener widener(writer_.request(), header_->names.size());
    for (std::string_view rest = lines.view(); !rest.empty(); ends_.push_back(text_.size())) {
      rest.remove_prefix(widener.widen_line(rest, text_));
    }
    encode_from(0, encoding);
  }

  /// As `text`, after a blank line. It lasts until the next call.
  std::string_view text_after_blank(std::string_view blank, std::size_t first, std::size_t end) {
    return after_blank_.assign(blank).append(text(first, end));
  }

 private:
  const CsvWriter& writer_;
  std::shared_ptr<const Header> header_;
  std::string after_blank_;
};

/// The byte order mark and the header, of which there may be neither.
std::string head_of(const std::vector<std::string>* names, const WriteRequest& request) {
  const SinkOptions& options = own(request.options);
  if (names == nullptr || !options.include_header) return byte_order_mark(request);
  ByteWriter line;
  for (const std::string& name : *names) {
    if (const std::string_view why = why_unquotable(name, options); !why.empty())
      raise_unwritable(request, formatted("the name `{}`", printable(name)), why);
    if (&name != names->data()) line.append(options.delimiter);
    append_csv_text(name, options, line);
  }
  if (names->size() == 1 && line.size() == 0) line.append(kEmptyQuotes);
  line.append(request.options.line_end());
  return byte_order_mark(request) + in_encoding(line.view(), request);
}

class CsvFile final : public FileWriter {
 public:
  CsvFile(const CsvWriter& writer, bool with_header)
      : writer_(writer),
        header_(writer.header()),
        with_header_(with_header),
        has_blank_lines_(writes_blank_lines(writer.request())),
        blank_(in_encoding(writer.request().options.line_end(), writer.request())),
        last_blank_(in_encoding(kEmptyQuotes, writer.request()) + blank_) {}

  std::string head() override { return line_of(*header_); }
  std::string_view append(RowBuffer& rows, std::size_t first, std::size_t end) override {
    auto& lines = static_cast<CsvRows&>(rows);
    std::string_view text =
        holds_blank_ ? lines.text_after_blank(blank_, first, end) : lines.text(first, end);
    holds_blank_ = ends_blank(rows, first, end);
    text.remove_suffix(holds_blank_ ? blank_.size() : 0);
    return text;
  }
  std::string tail() override { return holds_blank_ ? last_blank_ : ""; }
  std::size_t bytes_to_end(const RowBuffer& rows, std::size_t first,
                           std::size_t end) const override {
    return (holds_blank_ ? blank_.size() : 0) + rows.bytes(first, end) +
           (ends_blank(rows, first, end) ? last_blank_.size() - blank_.size() : 0);
  }

  bool is_outdated() const override { return header_ != writer_.header(); }

  void rewrite(const ReadFile& outdated, const ByteSink& write) const override {
    const std::shared_ptr<const Header> header = writer_.header();
    write(line_of(*header));
    LineWidener widener(writer_.request(), header->names.size());
    const std::uint64_t end = outdated.size() - (holds_blank_ ? last_blank_.size() : 0);
    widener.widen_file(outdated, line_of(*header_).size(), end, write);
    ByteWriter last;
    if (holds_blank_) widener.widen_line("\n", last);
    write(in_encoding(last.view(), writer_.request()));
  }

 private:
  /// Whether the file would end in a blank line, with those rows.
  bool ends_blank(const RowBuffer& rows, std::size_t first, std::size_t end) const {
    return first == end ? holds_blank_
                        : has_blank_lines_ && rows.bytes(end - 1, end) == blank_.size();
  }

  std::string line_of(const Header& header) const {
    return head_of(with_header_ ? &header.names : nullptr, writer_.request());
  }

  const CsvWriter& writer_;
  std::shared_ptr<const Header> header_;
  bool with_header_;
  bool has_blank_lines_;
  std::string blank_;
  std::string last_blank_;
  bool holds_blank_ = false;  // The last row is a blank line, and is not written yet.
};

std::unique_ptr<RowBuffer> CsvWriter::new_buffer() const {
  return std::make_unique<CsvRows>(*this);
}

void CsvWriter::settle(RowBuffer& rows) { static_cast<CsvRows&>(rows).settle(); }

std::unique_ptr<FileWriter> CsvWriter::new_file(bool with_header) {
  return std::make_unique<CsvFile>(*this, with_header);
}

bool is_one_character(std::string_view text) { return count_characters(text) == 1; }

void check_join_values(const Name& sink, const SinkOptions& options) {
  std::vector<std::string> seen;
  for (const JoinValues& join : options.join_values) {
    const auto refuse = [&](std::string_view why) {
      Diagnostic::error("E362", formatted("`join_values` of `{}` for `{}` {}", sink.text,
                                          printable(join.field.text), why))
          .at(join.field.span)
          .raise();
    };
    if (std::ranges::contains(seen, join.field.text)) refuse("is given twice");
    if (join.delimiter.empty()) refuse("has an empty `delimiter`");
    if (join.on_conflict != JoinValues::OnConflict::EncodeJson &&
        !is_one_character(join.delimiter)) {
      refuse("needs a `delimiter` of one character, or the cell could not be split again");
    }
    if (join.on_conflict == JoinValues::OnConflict::Escape &&
        (!is_one_character(join.escape) || join.delimiter == join.escape)) {
      refuse("needs an `escape` of one character that is not the `delimiter`");
    }
    seen.push_back(join.field.text);
  }
}

}  // namespace

std::unique_ptr<Writer> CsvFormat::make_writer(const WriteRequest& request) const {
  check_join_values(request.sink, own(request.options));
  if (own(request.options).delimiter == '"') {
    Diagnostic::error("E443", formatted("the `delimiter` of `{}` cannot be a quote or a line end",
                                        request.sink.text))
        .at(request.sink.span)
        .raise();
  }
  // Raises if a name, or what the options put among the values, cannot be written.
  head_of(&request.names, request);
  const SinkOptions& options = own(request.options);
  in_encoding(options.null_value + options.delimiter, request);
  return std::make_unique<CsvWriter>(request);
}

bool writes_blank_lines(const WriteRequest& request) {
  return request.names.size() == 1 && quotes_empty_text(request, 0);
}

}  // namespace headrace::csv
