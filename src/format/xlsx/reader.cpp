// Reading one sheet. While one piece is parsed, the next is unpacked and others become columns.
#include <algorithm>

#include "format/adaptation.h"
#include "format/header_search.h"
#include "format/text_format.h"
#include "format/typed/typed_file.h"
#include "format/xlsx/layout.h"

namespace headrace::xlsx {
namespace {

/// The first row that is the header, or without one, data.
std::size_t first_of_table(const OpenSheet& sheet, std::size_t width, const InputFile& file,
                           const ReadRequest& request) {
  const ReadOptions& options = request.options;
  if (!options.has_header || options.skip_rows || sheet.range.names_first_row) return 0;
  const auto cells = [&](std::size_t line, std::size_t /*reading*/) {
    std::vector<std::string> row = sheet.first_rows[line].cells;
    row.resize(width);
    return row;
  };
  const FoundHeader header =
      search_header({std::min(sheet.first_rows.size(), kSearchedLines), 1, cells}, options);
  report_lines_above(header,
                     header.data_above ? join(sheet.first_rows[*header.data_above].cells) : "",
                     file, request);
  return header.line;
}

std::size_t width_of(std::span<const OpenSheet::FirstRow> rows) {
  std::size_t width = 0;
  for (const OpenSheet::FirstRow& row : rows) width = std::max(width, row.cells.size());
  return width;
}

/// Counts a piece's bytes as its share of the workbook.
class PackedProgress final : public ByteSource {
 public:
  PackedProgress(std::unique_ptr<ByteSource> bytes, double stored_per_byte)
      : bytes_(std::move(bytes)), stored_per_byte_(stored_per_byte) {}

  std::string_view peek(std::size_t bytes) override { return bytes_->peek(bytes); }
  void skip(std::size_t bytes) override { bytes_->skip(bytes); }
  PendingChunk next_chunk(std::size_t bytes, std::size_t headroom) override {
    PendingChunk chunk = bytes_->next_chunk(bytes, headroom);
    const std::uint64_t before = std::exchange(reported_, position());
    chunk.bytes = reported_ - before;
    return chunk;
  }
  std::uint64_t position() const override {
    return static_cast<std::uint64_t>(static_cast<double>(bytes_->position()) * stored_per_byte_);
  }

 private:
  std::unique_ptr<ByteSource> bytes_;
  double stored_per_byte_;
  std::uint64_t reported_ = 0;
};

/// See `ChunkedReader`.
class SheetFramer {
 public:
  struct Seam {
    std::uint64_t rows_before = 0;
    /// Null once a piece has met a fault, so that nothing more is read.
    std::unique_ptr<SheetParser> parser;
    bool has_ended = false;
  };

  struct Cut {
    SheetRows rows;
    std::uint32_t row_before = 0;
    std::exception_ptr fault = nullptr;  ///< Raised after the rows.
    Seam seam = {};
  };

  explicit SheetFramer(Layout layout) : layout_(std::move(layout)) {}

  const Layout& layout() const { return layout_; }

  Cut cut(const Chunk& chunk, ChunkEnd end, std::future<Seam>& previous) const {
    Cut cut{.seam = previous.get()};
    SheetParser* const parser = cut.seam.parser.get();
    if (parser == nullptr) return cut;
    const bool is_last = end == ChunkEnd::EndOfFile;
    try {
      // The line end that a last chunk is given would be half a character of UTF-16.
      if (!cut.seam.has_ended)
        parser->parse(chunk.text().substr(0, chunk.text().size() - (is_last ? 1 : 0)), is_last);
    } catch (const Error&) {
      cut.fault = std::current_exception();
    }
    cut.rows = parser->take(parser->ready());
    cut.row_before = layout_.origin.row + static_cast<std::uint32_t>(cut.seam.rows_before);
    if (!cut.rows.lines.empty())
      cut.seam.rows_before = cut.rows.lines.back().number - layout_.origin.row;
    if (cut.fault) cut.seam.parser.reset();
    return cut;
  }

  static std::optional<bool> ends_with_row(const Cut& cut) {
    return cut.seam.parser || cut.fault ? std::optional(true) : std::nullopt;
  }

  void for_each_block(Cut cut, ChunkEnd end, const std::function<void(RowBlock&)>& on_block) const {
    xlsx::for_each_block(std::move(cut.rows), cut.row_before, layout_, on_block);
    if (cut.fault) std::rethrow_exception(cut.fault);
    if (end == ChunkEnd::EndOfFile) layout_.strings->verify();
  }

 private:
  Layout layout_;
};

struct SheetReader final : ChunkedReader<SheetFramer> {
  using ChunkedReader::ChunkedReader;
  std::vector<std::string> undeclared_names() const override {
    return framer().layout().undeclared_names();
  }
};

}  // namespace

Layout read_layout(OpenSheet& sheet, const InputFile& file, const ReadRequest& request) {
  const ReadOptions& options = request.options;
  if (options.has_header && sheet.first_rows.empty()) {
    file_error(file.name,
               formatted("has no header in the sheet `{}`: the cells that are read are empty",
                         printable(sheet.name)))
        .help("check the Source's `sheet`, `range` and `skip_rows`")
        .raise();
  }
  const std::size_t first = first_of_table(sheet, width_of(sheet.first_rows), file, request);
  const auto table = std::span(sheet.first_rows).subspan(first);
  Layout layout{{file, request}};
  TableLayout::Names header = options.has_header ? table.front().cells : TableLayout::Names();
  header.resize(width_of(table));
  const TableLayout::Names names =
      options.has_header
          ? layout.bind_by_name(header, request)
          : layout.bind_by_position(header.size(), /*pads_short_rows=*/true, options);
  const bool drops = options.on_unmapped == OnUnmapped::Drop;
  layout.use_beyond = drops ? Layout::Use::Dropped : Layout::Use::Vacant;
  layout.uses.assign(layout.width, Layout::Use::Read);
  std::erase_if(layout.undeclared, [&](const TableLayout::Undeclared& column) {
    const bool is_vacant = std::ranges::none_of(table, [&](const OpenSheet::FirstRow& row) {
      return column.cell < row.cells.size() &&
             (!row.cells[column.cell].empty() || column.cell + 1 == row.cells.size());
    });
    if (drops || is_vacant) layout.uses[column.cell] = layout.use_beyond;
    return is_vacant;
  });
  layout.finish(names, request);
  for (const std::optional<std::size_t> key : layout.key_cells) {
    if (key) layout.uses[*key] = Layout::Use::Read;
  }
  layout.origin = {sheet.range.first.column,
                   options.has_header ? table.front().number : sheet.range.first.row - 1};
  layout.is_1904 = sheet.is_1904;
  layout.strings = sheet.strings;
  layout.batch_rows = request.batch_rows;
  if (options.has_header) sheet.parser->take(first + 1);
  return layout;
}

std::unique_ptr<FileReader> XlsxFormat::open(const InputFile& file, const ReadRequest& request,
                                             const SplitRequest& part,
                                             ByteStream /*stream*/) const {
  if (is_lock_file(file)) return open_empty_part(file);
  OpenSheet sheet(file, request, 2 * kSearchedLines);
  SheetFramer framer(read_layout(sheet, file, request));
  const double stored_per_byte =
      static_cast<double>(file.size) /
      static_cast<double>(std::max<std::uint64_t>(sheet.unpacked_size, 1));
  return std::make_unique<SheetReader>(
      std::make_unique<PackedProgress>(std::move(sheet.rest), stored_per_byte), std::move(framer),
      SheetFramer::Seam{.parser = std::move(sheet.parser), .has_ended = sheet.has_ended},
      std::max(piece_bytes(request.batch_rows), kFirstLook), /*headroom=*/0, part);
}

}  // namespace headrace::xlsx
