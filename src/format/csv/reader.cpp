// Reading one CSV file on all threads.
//
// A piece is a fixed number of bytes, and owns the rows that end in it. It cannot know whether it
// starts inside quotes, so it guesses where a row starts and scans from there. Only then does it
// wait for the piece before, which hands over its unfinished row. If that row ends where the guess
// said, the scan stands; if not, the piece is scanned again. Either way it hands on its own last
// bytes before it parses a cell, so pieces wait for each other only briefly.
#include "format/csv/reader.h"

#include <algorithm>
#include <future>
#include <utility>

#include "format/csv/layout.h"
#include "format/csv/preamble.h"
#include "format/csv/quoted_cells.h"
#include "format/csv/rows.h"
#include "format/csv/scanner.h"
#include "format/csv/prefilter.h"

namespace headrace::csv {
namespace {

/// What a piece hands to the next.
struct Seam {
  std::uint64_t rows_before = 0;
  /// Where blank lines are rows, it starts with the line end of the row before, and with those that
  /// may yet turn out to end the file.
  std::string unfinished_row;
  ScanState state;  ///< At the end of that.

  std::string_view row_text() const {
    return std::string_view(unfinished_row)
        .substr(std::min(unfinished_row.find_first_not_of("\r\n"), unfinished_row.size()));
  }
};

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

class Piece final : public FilePiece {
 public:
  Piece(std::shared_ptr<const Layout> layout, std::size_t batch_rows, PendingChunk pending,
        std::future<Seam>& seam, StretchRequest ends)
      : layout_(std::move(layout)),
        batch_rows_(batch_rows),
        pending_(std::move(pending)),
        ends_(std::move(ends)),
        from_previous_(std::exchange(seam, to_next_.get_future())) {}

  std::uint64_t bytes() const override { return pending_.bytes; }

  void load(const std::function<void(RowBlock&)>& on_block) override {
    Chunk chunk;
    Index index;
    Seam seam;
    ScannedRows rows;
    try {
      chunk = load_chunk();
      seam = scan_and_join(chunk, index);
      rows = cut_rows(std::move(chunk), index, seam);
    } catch (...) {
      to_next_.set_exception(std::current_exception());
      throw;
    }
    // The last line end is certain, so a row that it did not finish has an open quote.
    if (!pending_.last) to_next_.set_value(std::exchange(seam, {}));
    if (ends_.on_end) {
      const bool is_cut = ends_at_cut() && !seam.row_text().empty();
      ends_.on_end({seam.rows_before - ends_.stretch.rows_before, !is_cut});
      if (is_cut) seam.unfinished_row.clear();
    }
    if (rows.count > 0) for_each_block(std::move(rows), *layout_, batch_rows_, on_block);
    if (!seam.row_text().empty()) raise_endless(seam);
  }

 private:
  /// Whether it is the last piece of a stretch, and the file goes on with text.
  bool ends_at_cut() const { return ends_.stretch.to != FileStretch::kToEnd; }

  Chunk load_chunk() {
    Chunk chunk = std::exchange(pending_.load, nullptr)();
    if (pending_.last && !ends_at_cut()) chunk.append('\n');
    return chunk;
  }

  /// Puts the unfinished row in front of the chunk and indexes both, unless the row is long and
  /// does not end here either: then the chunk is emptied into the seam.
  Seam scan_and_join(Chunk& chunk, Index& index) {
    const Syntax syntax = layout_->syntax;
    const std::optional<std::size_t> guess = guess_row_start(chunk.text(), syntax);
    const std::size_t guessed_start = chunk.begin + guess.value_or(0);
    if (guess) index = Index(chunk, guessed_start, syntax, {}, 2 * layout_->width);

    Seam seam = from_previous_.get();
    if (seam.unfinished_row.size() > kMaxRowBytes) raise_endless(seam);
    const bool fits = seam.unfinished_row.size() < chunk.begin;
    if (!fits) {
      index = Index(chunk, chunk.begin, syntax, seam.state);
      if (index.rows() == 0 && !index.has_strays() && !pending_.last) return seam;
    }
    chunk.prepend(std::exchange(seam.unfinished_row, {}));
    if (!guess || !fits || !index.extend_back(chunk, guessed_start, syntax)) {
      index = Index(chunk, syntax);
    }
    if (layout_->blank_lines_are_rows()) index.add_blank_rows(chunk, ends_at_cut());
    return seam;
  }

  /// Takes the whole rows, and leaves the rest in the seam.
  ScannedRows cut_rows(Chunk chunk, Index& index, Seam& seam) const {
    const std::span<const CellEnd> ends = index.whole_rows(chunk);
    const bool keeps_line_ends = layout_->blank_lines_are_rows();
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
    raise_endless_row(*layout_, seam.rows_before + 1, seam.row_text(), seam.state.in_quotes);
  }

  std::shared_ptr<const Layout> layout_;
  std::size_t batch_rows_;
  PendingChunk pending_;
  StretchRequest ends_;  // If it is the last piece of a stretch.
  std::promise<Seam> to_next_;
  std::future<Seam> from_previous_;
};

class Reader final : public FileReader {
 public:
  Reader(std::unique_ptr<ByteSource> bytes, Layout layout, std::size_t batch_rows,
         std::size_t piece_size, const StretchRequest& part)
      : bytes_(std::move(bytes)),
        layout_(std::make_shared<const Layout>(std::move(layout))),
        batch_rows_(batch_rows),
        piece_size_(piece_size),
        part_(part) {
    if (!part.stretch.is_whole())
      bytes_ = between(std::move(bytes_), part.stretch.from, part.stretch.to);
    std::promise<Seam> start;
    seam_ = start.get_future();
    start.set_value({.rows_before = part.stretch.rows_before,
                     .unfinished_row = layout_->blank_lines_are_rows() ? "\n" : ""});
  }

  std::unique_ptr<FilePiece> next_piece() override {
    if (!bytes_) return nullptr;
    PendingChunk chunk = bytes_->next_chunk(piece_size_, /*headroom=*/(piece_size_ / 4) + 1);
    if (chunk.last) bytes_.reset();
    return std::make_unique<Piece>(layout_, batch_rows_, std::move(chunk), seam_,
                                   bytes_ ? StretchRequest{} : part_);
  }

  std::vector<std::string> undeclared_names() const override { return layout_->undeclared_names(); }

 private:
  std::unique_ptr<ByteSource> bytes_;
  std::shared_ptr<const Layout> layout_;
  std::size_t batch_rows_;
  std::size_t piece_size_;
  StretchRequest part_;
  std::future<Seam> seam_;
};

/// Leaves `bytes` at the first row, and without their clutter.
Layout find_table(std::unique_ptr<ByteSource>& bytes, const InputFile& file,
                  const ReadRequest& request) {
  const std::string_view start = bytes->peek(kFirstLook);
  if (file.size < request.largest_file && start.size() < kFirstLook &&
      std::ranges::all_of(start, is_line_end)) {
    return {.file_name = file.name};
  }
  const Syntax syntax = skip_preamble(*bytes, file, request);
  const Clutter clutter = find_clutter(*bytes, syntax, file, request);
  bytes = without(clutter, std::move(bytes), syntax);
  Layout layout = read_layout(*bytes, syntax, file, request);
  layout.is_tidied = !clutter.empty();
  return layout;
}

}  // namespace

std::unique_ptr<FileReader> make_reader(std::unique_ptr<ByteSource> bytes, const InputFile& file,
                                        const ReadRequest& request, std::size_t piece_size,
                                        const StretchRequest& part) {
  piece_size = piece_bytes_for_lines(piece_size, request.batch_rows, bytes->peek(kFirstLook));
  Layout layout = find_table(bytes, file, request);
  return std::make_unique<Reader>(std::move(bytes), std::move(layout), request.batch_rows,
                                  piece_size, part);
}

std::vector<std::uint64_t> cut_points(std::unique_ptr<ByteSource> bytes, const InputFile& file,
                                      const ReadRequest& request,
                                      std::span<const std::uint64_t> near) {
  const Syntax syntax = find_table(bytes, file, request).syntax;
  return find_row_starts(*bytes, near,
                         [&](std::string_view text) { return guess_row_start(text, syntax); });
}

}  // namespace headrace::csv
