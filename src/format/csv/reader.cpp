// Reading one CSV file on all threads.
//
// A piece is a fixed number of bytes, and owns the rows that end in it. It cannot know whether it
// starts inside quotes, so it guesses where a row starts and scans from there. Only then does it
// wait for the piece before, which hands over its unfinished row. If that row ends where the guess
// said, the scan stands; if not, the piece is scanned again.
#include "format/csv/format.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "format/csv/layout.h"
#include "format/csv/preamble.h"
#include "format/csv/scanner.h"
#include "format/footer.h"

namespace headrace::csv {
namespace {

/// The cell ends of a chunk, with room in front for those of the row that it finishes.
class Index {
 public:
  Index() = default;
  Index(const Chunk& chunk, std::size_t from, Syntax syntax, ScanState state, std::size_t room = 0)
      : memory_(
            std::make_unique_for_overwrite<CellEnd[]>(1 + room + (chunk.end - from) + kScanSlack)),
        first_(memory_.get() + 1 + room),
        found_(scan(chunk.buffer.data(), from, chunk.end, syntax, state, first_)) {}
  /// For a chunk that starts with a row.
  Index(const Chunk& chunk, Syntax syntax)
      : memory_(std::make_unique_for_overwrite<CellEnd[]>(1 + chunk.text().size() + kScanSlack)),
        first_(memory_.get() + 1),
        found_(scan_rows(chunk.buffer.data(), chunk.begin, chunk.end, syntax, first_)) {}

  /// Adds the bytes from the chunk's beginning, where a row starts, up to those already scanned.
  /// Fails unless they end with a row, their cells fit the room, and no quote is a stray.
  bool extend_back(const Chunk& chunk, std::size_t scanned_from, Syntax syntax) {
    const Buffer front((scanned_from - chunk.begin + kScanSlack) * sizeof(CellEnd));
    const ScanResult head =
        scan(chunk.buffer.data(), chunk.begin, scanned_from, syntax, {}, front.as<CellEnd>());
    if (!head.state.after_line_end || head.has_strays || found_.has_strays ||
        std::cmp_greater_equal(head.cells, first_ - memory_.get())) {
      return false;
    }
    first_ -= head.cells;
    std::copy_n(front.as<CellEnd>(), head.cells, first_);
    found_.cells += head.cells;
    found_.rows += head.rows;
    return true;
  }

  /// As `ScannedRows::ends`, for a scan from the chunk's beginning.
  std::span<const CellEnd> whole_rows(const Chunk& chunk) {
    first_[-1] = static_cast<CellEnd>(chunk.begin - 1);
    std::size_t cells = found_.rows > 0 ? found_.cells : 0;
    while (cells > 0 && !is_line_end(chunk.buffer.data()[offset_of(first_[cells - 1])])) --cells;
    return {first_ - 1, cells + 1};
  }

  /// Makes a row of each blank line in a chunk that starts with a line end. Those at its end count
  /// only if `text_follows`.
  void add_blank_rows(const Chunk& chunk, bool text_follows) {
    const std::string_view text(chunk.buffer.data(), chunk.end);
    const auto after = [&](std::size_t end) {
      if (text.substr(end).starts_with(kDoubledCrLf)) return end + kDoubledCrLf.size();
      return end + (text.substr(end).starts_with("\r\n") ? 2 : 1);
    };
    // With no other byte, the sum wraps round to the chunk's beginning.
    const std::size_t limit =
        text_follows ? chunk.end : chunk.begin + (chunk.text().find_last_not_of("\r\n") + 1);
    std::vector<CellEnd> blanks;
    const auto add_after = [&](std::size_t end) {
      for (end = after(end); end < limit && is_line_end(text[end]); end = after(end)) {
        blanks.push_back(static_cast<CellEnd>(end) | kNeedsUnquoting);
      }
    };
    add_after(chunk.begin);
    const std::span<const CellEnd> ends(first_, found_.cells);
    for (const CellEnd end : ends) {
      if (is_line_end(text[offset_of(end)])) add_after(offset_of(end));
    }
    if (blanks.empty()) return;
    auto merged = std::make_unique_for_overwrite<CellEnd[]>(1 + ends.size() + blanks.size());
    first_ = merged.get() + 1;
    std::ranges::merge(ends, blanks, first_, {}, offset_of, offset_of);
    memory_ = std::move(merged);
    found_.cells += blanks.size();
    found_.rows += blanks.size();
  }

  std::size_t rows() const { return found_.rows; }
  bool has_strays() const { return found_.has_strays; }
  ScanState state() const { return found_.state; }

 private:
  /// Not a Buffer, which at four times a large chunk would be fresh pages for each piece.
  std::unique_ptr<CellEnd[]> memory_;
  CellEnd* first_ = nullptr;
  ScanResult found_;
};

/// See `ChunkedReader`.
class RowFramer {
 public:
  /// What a piece hands to the next.
  struct Seam {
    std::uint64_t rows_before = 0;
    /// Where blank lines are rows, it starts with the line end of the row before, and with those
    /// that may yet turn out to end the file.
    std::string unfinished_row;
    ScanState state;  ///< At the end of that.

    std::string_view row_text() const {
      return std::string_view(unfinished_row)
          .substr(std::min(unfinished_row.find_first_not_of("\r\n"), unfinished_row.size()));
    }
  };

  struct Cut {
    Index index;  ///< Holds the ends of `rows`.
    ScannedRows rows;
    Seam seam;
  };

  RowFramer(Layout layout, std::size_t batch_rows)
      : layout_(std::move(layout)), batch_rows_(batch_rows) {}

  const Layout& layout() const { return layout_; }

  Cut cut(Chunk chunk, ChunkEnd end, std::future<Seam>& previous) const {
    Cut cut;
    cut.seam = scan_and_join(chunk, end, previous, cut.index);
    cut.rows = cut_rows(std::move(chunk), cut.index, cut.seam);
    return cut;
  }

  static std::optional<bool> ends_with_row(const Cut& cut) { return cut.seam.row_text().empty(); }

  void for_each_block(Cut cut, ChunkEnd end, const std::function<void(RowBlock&)>& on_block) const {
    if (cut.rows.count > 0)
      csv::for_each_block(std::move(cut.rows), layout_, batch_rows_, on_block);
    // The last line end is certain, so a row that it did not finish has an open quote.
    if (end == ChunkEnd::EndOfFile && !cut.seam.row_text().empty()) raise_endless(cut.seam);
  }

 private:
  /// Puts the unfinished row in front of the chunk and indexes both, unless the row is long and
  /// does not end here either: then the chunk is emptied into the seam.
  Seam scan_and_join(Chunk& chunk, ChunkEnd end, std::future<Seam>& previous, Index& index) const {
    const Syntax syntax = layout_.syntax;
    const std::optional<std::size_t> guess = guess_row_start(chunk.text(), syntax);
    const std::size_t guessed_start = chunk.begin + guess.value_or(0);
    if (guess) index = Index(chunk, guessed_start, syntax, {}, 2 * layout_.width);

    Seam seam = previous.get();
    if (seam.unfinished_row.size() > kMaxRowBytes) raise_endless(seam);
    const bool fits = seam.unfinished_row.size() < chunk.begin;
    if (!fits) {
      index = Index(chunk, chunk.begin, syntax, seam.state);
      if (index.rows() == 0 && !index.has_strays() && end == ChunkEnd::NextChunk) return seam;
    }
    chunk.prepend(std::exchange(seam.unfinished_row, {}));
    if (!guess || !fits || !index.extend_back(chunk, guessed_start, syntax)) {
      index = Index(chunk, syntax);
    }
    if (layout_.blank_lines_are_rows()) index.add_blank_rows(chunk, end == ChunkEnd::NextSplit);
    return seam;
  }

  /// Takes the whole rows, and leaves the rest in the seam.
  ScannedRows cut_rows(Chunk chunk, Index& index, Seam& seam) const {
    const std::span<const CellEnd> ends = index.whole_rows(chunk);
    const bool keeps_line_ends = layout_.blank_lines_are_rows();
    const std::size_t from = offset_of(ends.back()) + (keeps_line_ends && index.rows() > 0 ? 0 : 1);
    std::string_view rest = chunk.text().substr(from - chunk.begin);
    if (seam.unfinished_row.empty() && !keeps_line_ends) {
      rest.remove_prefix(std::min(rest.find_first_not_of("\r\n"), rest.size()));
    }
    seam.unfinished_row += rest;
    seam.state = index.state();
    const std::uint64_t rows_before =
        std::exchange(seam.rows_before, seam.rows_before + index.rows());
    return {std::move(chunk.buffer), ends, index.rows(), rows_before, index.has_strays()};
  }

  [[noreturn]] void raise_endless(const Seam& seam) const {
    raise_endless_row(layout_, seam.rows_before + 1, seam.row_text(), seam.state.in_quotes);
  }

  Layout layout_;
  std::size_t batch_rows_;
};

struct Reader final : ChunkedReader<RowFramer> {
  using ChunkedReader::ChunkedReader;
  std::vector<std::string> undeclared_names() const override {
    return framer().layout().undeclared_names();
  }
};

/// Leaves `bytes` at the first row, behind a prefilter if they need one.
Layout find_table(std::unique_ptr<ByteSource>& bytes, const InputFile& file,
                  const ReadRequest& request) {
  const std::string_view start = bytes->peek(kFirstLook);
  if (file.size < request.largest_file && start.size() < kFirstLook &&
      std::ranges::all_of(start, is_line_end)) {
    return {{file, request}};
  }
  if (const std::uint64_t lines = request.options.skip_footer; lines > 0)
    bytes = without_footer(std::move(bytes), last_lines(lines), file.name);
  const Syntax syntax = skip_preamble(bytes, file, request);
  const Prefilter prefilter = choose_prefilter(*bytes, syntax, file, request);
  bytes = prefiltered(prefilter, std::move(bytes), syntax);
  Layout layout = read_layout(*bytes, syntax, file, request);
  layout.long_delimiter = own(request.options).long_delimiter;
  layout.is_prefiltered = !prefilter.empty() || !layout.long_delimiter.empty();
  return layout;
}

}  // namespace

std::unique_ptr<FileReader> CsvFormat::read_text(std::unique_ptr<ByteSource> bytes,
                                                 const InputFile& file, const ReadRequest& request,
                                                 std::size_t piece_size,
                                                 const SplitRequest& part) const {
  piece_size = piece_bytes_for_lines(piece_size, request.batch_rows, bytes->peek(kFirstLook));
  Layout layout = find_table(bytes, file, request);
  RowFramer::Seam first{.unfinished_row = layout.blank_lines_are_rows() ? "\n" : ""};
  return std::make_unique<Reader>(
      std::move(bytes), RowFramer(std::move(layout), request.batch_rows), std::move(first),
      piece_size, /*headroom=*/(piece_size / 4) + 1, part);
}

RowFinder CsvFormat::find_rows(std::unique_ptr<ByteSource>& bytes, const InputFile& file,
                               const ReadRequest& request) const {
  const Syntax syntax = find_table(bytes, file, request).syntax;
  return [syntax](std::string_view text) { return guess_row_start(text, syntax); };
}

}  // namespace headrace::csv
