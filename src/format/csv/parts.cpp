#include "format/csv/writer.h"

#include <algorithm>

#include "base/diagnostic.h"
#include "format/csv/format.h"
#include "format/encoding.h"
#include "format/text_rows.h"

namespace headrace::csv {
namespace {

/// An empty cell that is alone in its line is written so, as many readers skip blank lines.
constexpr std::string_view kLoneEmptyCell = "\"\"";

/// Cuts the first line of written CSV into its cells, quotes and all. Returns its size, or 0 if it
/// does not end in `text`.
std::size_t cut_line(std::string_view text, const SinkOptions& options,
                     std::vector<std::string_view>& cells) {
  const bool has_quotes = options.quote_style != QuoteStyle::Never;
  cells.clear();
  bool quoted = false;
  for (std::size_t start = 0, i = 0; i < text.size(); ++i) {
    quoted ^= has_quotes && text[i] == '"';
    if (quoted || (text[i] != options.delimiter && text[i] != '\n')) continue;
    const std::size_t end = text[i] == '\n' && i > start && text[i - 1] == '\r' ? i - 1 : i;
    if (end > 0 || text[i] != '\n') cells.emplace_back(&text[start], end - start);
    start = i + 1;
    if (text[i] == '\n') return start;
  }
  return 0;
}

/// The cells are quoted already.
void append_line(std::span<const std::string_view> cells, const WriteOptions& options,
                 ByteWriter& out) {
  for (const std::string_view& cell : cells) {
    if (&cell != cells.data()) out.append(own(options).delimiter);
    out.append(cell);
  }
  if (cells.size() == 1 && cells.front().empty() && own(options).quote_style != QuoteStyle::Never)
    out.append(kLoneEmptyCell);
  out.append(options.line_end());
}

void unquote_lone_cell(std::span<std::string_view> cells) {
  if (cells.size() == 1 && cells.front() == kLoneEmptyCell) cells.front() = {};
}

class CsvJoiner final : public PartJoiner {
 public:
  explicit CsvJoiner(const WriteRequest& request)
      : request_(request), options_(own(request.options)) {}

  std::string_view obstacle(bool may_widen) const override {
    if (writes_blank_lines(request_))
      return "writes one column of nullable text, and so must know which row is last";
    if (!request_.options.encoding.empty() || request_.options.include_bom)
      return "has an `encoding` or a byte order mark";
    // Parts tell their columns by their headers.
    return may_widen && !options_.include_header ? "writes undeclared columns without a header"
                                                 : "";
  }

  std::string read_head(const ReadFile& part) const override {
    if (!options_.include_header) return {};
    std::vector<std::string_view> cells;
    for (std::string text(4096, '\0');; text.resize(2 * text.size())) {
      const std::size_t bytes = part.read_at(0, text.data(), text.size());
      const std::size_t size = cut_line({text.data(), bytes}, options_, cells);
      if (size > 0 || bytes < text.size()) return text.substr(0, size);
    }
  }

  /// Lists the columns of all headers, in the order of their first appearance.
  std::string common_head(std::span<const std::string> heads) const override {
    if (std::ranges::count(heads, heads.front()) == std::ssize(heads)) return heads.front();
    std::vector<std::string_view> names;
    for (const std::string& head : heads) {
      for (const std::string_view name : names_in(head)) {
        if (!std::ranges::contains(names, name)) names.push_back(name);
      }
    }
    ByteWriter line;
    append_line(names, request_.options, line);
    return std::string(line.view());
  }

  void rewrite(const ReadFile& part, std::string_view common,
               const ByteSink& write) const override {
    const std::string head = read_head(part);
    const std::vector<std::string_view> names = names_in(common);
    std::vector<std::size_t> places;
    for (const std::string_view name : names_in(head)) {
      places.push_back(std::ranges::find(names, name) - names.begin());
    }
    write(common);
    LineWidener(request_, names.size(), std::move(places))
        .widen_file(part, head.size(), part.size(), write);
  }

 private:
  std::vector<std::string_view> names_in(std::string_view head) const {
    std::vector<std::string_view> names;
    cut_line(head, options_, names);
    unquote_lone_cell(names);
    return names;
  }

  const WriteRequest& request_;
  const SinkOptions& options_;
};

}  // namespace

LineWidener::LineWidener(const WriteRequest& request, std::size_t columns,
                         std::vector<std::size_t> places)
    : request_(request),
      keeps_lone_quotes_(writes_blank_lines(request) ||
                         own(request.options).quote_style == QuoteStyle::Never ||
                         (request.names.empty() && own(request.options).quotes_text())),
      places_(std::move(places)),
      wide_(columns) {}

std::size_t LineWidener::widen_line(std::string_view text, ByteWriter& out) {
  const std::size_t size = cut_line(text, own(request_.options), narrow_);
  if (size == 0) return 0;
  if (!keeps_lone_quotes_) unquote_lone_cell(narrow_);
  std::ranges::fill(wide_, null_cell(request_));
  for (std::size_t i = 0; i < narrow_.size(); ++i)
    wide_[places_.empty() ? i : places_[i]] = narrow_[i];
  append_line(wide_, request_.options, out);
  return size;
}

void LineWidener::widen_file(const ReadFile& file, std::uint64_t from, std::uint64_t to,
                             const ByteSink& write) {
  std::unique_ptr<ByteSource> text = sequential_bytes([&](char* into, std::size_t bytes) {
    bytes = std::min<std::uint64_t>(bytes, to - from);
    if (file.read_at(from, into, bytes) != bytes) raise_io_error("read", file.name(), EIO);
    from += bytes;
    return bytes;
  });
  text = in_utf8(std::move(text), request_.options.encoding);
  ByteWriter out;
  for (std::size_t wanted = std::size_t{256} << 10;;) {
    const std::string_view block = text->peek(wanted);
    if (block.empty()) return;
    std::string_view rest = block;
    while (const std::size_t size = widen_line(rest, out)) rest.remove_prefix(size);
    write(in_encoding(out.view(), request_));
    out.clear();
    text->skip(block.size() - rest.size());
    if (rest.size() < block.size()) continue;
    // A line may be longer than the block.
    if (block.size() < wanted) raise_io_error("read", file.name(), EIO);
    wanted *= 2;
  }
}

std::unique_ptr<PartJoiner> CsvFormat::join_parts(const WriteRequest& request) const {
  return std::make_unique<CsvJoiner>(request);
}

}  // namespace headrace::csv
