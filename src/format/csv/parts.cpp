#include "format/csv/writer.h"

#include <algorithm>

#include "base/diagnostic.h"
#include "format/csv/format.h"

namespace headrace::csv {
namespace {

/// An empty cell that is alone in its line is written so, as many readers skip blank lines.
constexpr std::string_view kLoneEmptyCell = "\"\"";

/// Cuts the first line of written CSV into its cells, quotes and all. Returns its size, or 0 if it
/// does not end in `text`.
std::size_t cut_line(std::string_view text, char delimiter, std::vector<std::string_view>& cells) {
  cells.clear();
  bool quoted = false;
  for (std::size_t start = 0, i = 0; i < text.size(); ++i) {
    quoted ^= text[i] == '"';
    if (quoted || (text[i] != delimiter && text[i] != '\n')) continue;
    if (i > 0 || text[i] != '\n') cells.emplace_back(&text[start], i - start);
    start = i + 1;
    if (text[i] == '\n') return start;
  }
  return 0;
}

/// The cells are quoted already.
void append_line(std::span<const std::string_view> cells, char delimiter, ByteWriter& out) {
  for (const std::string_view& cell : cells) {
    if (&cell != cells.data()) out.append(delimiter);
    out.append(cell);
  }
  if (cells.size() == 1 && cells.front().empty()) out.append(kLoneEmptyCell);
  out.append('\n');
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
    // Parts tell their columns by their headers.
    return may_widen && !options_.include_header ? "writes undeclared columns without a header"
                                                 : "";
  }

  std::string read_head(const ReadFile& part) const override {
    if (!options_.include_header) return {};
    std::vector<std::string_view> cells;
    for (std::string text(4096, '\0');; text.resize(2 * text.size())) {
      const std::size_t bytes = part.read_at(0, text.data(), text.size());
      const std::size_t size = cut_line({text.data(), bytes}, '\n', cells);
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
    append_line(names, options_.delimiter, line);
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
    cut_line(head, options_.delimiter, names);
    unquote_lone_cell(names);
    return names;
  }

  const WriteRequest& request_;
  const SinkOptions& options_;
};

}  // namespace

LineWidener::LineWidener(const WriteRequest& request, std::size_t columns,
                         std::vector<std::size_t> places)
    : delimiter_(own(request.options).delimiter),
      keeps_lone_quotes_(writes_blank_lines(request)),
      places_(std::move(places)),
      wide_(columns) {}

std::size_t LineWidener::widen_line(std::string_view text, ByteWriter& out) {
  const std::size_t size = cut_line(text, delimiter_, narrow_);
  if (size == 0) return 0;
  if (!keeps_lone_quotes_) unquote_lone_cell(narrow_);
  std::ranges::fill(wide_, std::string_view());
  for (std::size_t i = 0; i < narrow_.size(); ++i)
    wide_[places_.empty() ? i : places_[i]] = narrow_[i];
  append_line(wide_, delimiter_, out);
  return size;
}

void LineWidener::widen_file(const ReadFile& file, std::uint64_t from, std::uint64_t to,
                             const ByteSink& write) {
  Buffer block(std::size_t{256} << 10);
  ByteWriter out;
  while (from < to) {
    const std::size_t bytes =
        file.read_at(from, block.data(), std::min<std::uint64_t>(block.size(), to - from));
    std::string_view rest(block.data(), bytes);
    while (const std::size_t size = widen_line(rest, out)) rest.remove_prefix(size);
    write(out.view());
    out.clear();
    from += bytes - rest.size();
    if (rest.size() < bytes) continue;
    // A line may be longer than the block.
    if (bytes < block.size()) raise_io_error("read", file.name(), EIO);
    block = Buffer(2 * block.size());
  }
}

std::unique_ptr<PartJoiner> CsvFormat::join_parts(const WriteRequest& request) const {
  return std::make_unique<CsvJoiner>(request);
}

}  // namespace headrace::csv
