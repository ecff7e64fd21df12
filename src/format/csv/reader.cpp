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
#include "format/csv/rows.h"
#include "format/csv/scanner.h"
#include "format/csv/tidy.h"

namespace headrace::csv {
namespace {

/// What a piece hands to the next.
struct Seam {
  std::uint64_t rows_before = 0;
  std::string unfinished_row;
  ScanState state;  ///< At the end of that.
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

  /// Adds the bytes from the chunk's beginning, where a row starts, up to those already scanned.
  /// Fails unless they end outside quotes, and their cells fit the room.
  bool extend_back(const Chunk& chunk, std::size_t scanned_from, Syntax syntax) {
    const Buffer front((scanned_from - chunk.begin + kScanSlack) * sizeof(CellEnd));
    const ScanResult head =
        scan(chunk.buffer.data(), chunk.begin, scanned_from, syntax, {}, front.as<CellEnd>());
    if (head.state.in_quotes || std::cmp_greater_equal(head.cells, first_ - memory_.get())) {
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

  std::size_t rows() const { return found_.rows; }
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
      const bool is_cut = ends_.stretch.to != FileStretch::kToEnd && !seam.unfinished_row.empty();
      ends_.on_end({seam.rows_before - ends_.stretch.rows_before, !is_cut});
      if (is_cut) seam.unfinished_row.clear();
    }
    if (rows.count > 0) for_each_block(std::move(rows), *layout_, batch_rows_, on_block);
    if (!seam.unfinished_row.empty()) raise_endless(seam);
  }

 private:
  Chunk load_chunk() {
    Chunk chunk = std::exchange(pending_.load, nullptr)();
    if (pending_.last) chunk.append('\n');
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
      if (index.rows() == 0) return seam;
    }
    chunk.prepend(std::exchange(seam.unfinished_row, {}));
    if (!guess || !fits || !index.extend_back(chunk, guessed_start, syntax)) {
      index = Index(chunk, chunk.begin, syntax, {});
    }
    return seam;
  }

  /// Takes the whole rows, and leaves the rest in the seam.
  static ScannedRows cut_rows(Chunk chunk, Index& index, Seam& seam) {
    const std::span<const CellEnd> ends = index.whole_rows(chunk);
    std::string_view rest = chunk.text().substr(offset_of(ends.back()) + 1 - chunk.begin);
    if (seam.unfinished_row.empty()) {
      rest.remove_prefix(std::min(rest.find_first_not_of("\r\n"), rest.size()));
    }
    seam.unfinished_row += rest;
    seam.state = index.state();
    const std::uint64_t rows_before =
        std::exchange(seam.rows_before, seam.rows_before + index.rows());
    return {std::move(chunk.buffer), ends, index.rows(), rows_before};
  }

  [[noreturn]] void raise_endless(const Seam& seam) const {
    raise_endless_row(*layout_, seam.rows_before + 1, seam.unfinished_row, seam.state.in_quotes);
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
  Reader(std::unique_ptr<ByteSource> bytes, Syntax syntax, const InputFile& file,
         const ReadRequest& request, std::size_t piece_size, const StretchRequest& part)
      : bytes_(std::move(bytes)),
        layout_(std::make_shared<const Layout>(read_layout(*bytes_, syntax, file, request))),
        batch_rows_(request.batch_rows),
        piece_size_(piece_size),
        part_(part) {
    if (!part.stretch.is_whole())
      bytes_ = between(std::move(bytes_), part.stretch.from, part.stretch.to);
    std::promise<Seam> start;
    seam_ = start.get_future();
    start.set_value({.rows_before = part.stretch.rows_before});
  }

  std::unique_ptr<FilePiece> next_piece() override {
    if (!bytes_) return nullptr;
    PendingChunk chunk = bytes_->next_chunk(piece_size_, /*headroom=*/(piece_size_ / 4) + 1);
    if (chunk.last) bytes_.reset();
    return std::make_unique<Piece>(layout_, batch_rows_, std::move(chunk), seam_,
                                   bytes_ ? StretchRequest{} : part_);
  }

 private:
  std::unique_ptr<ByteSource> bytes_;
  std::shared_ptr<const Layout> layout_;
  std::size_t batch_rows_;
  std::size_t piece_size_;
  StretchRequest part_;
  std::future<Seam> seam_;
};

/// Leaves `bytes` at the header, and without their clutter.
Syntax find_table(std::unique_ptr<ByteSource>& bytes, const InputFile& file,
                  const ReadRequest& request) {
  const Syntax syntax = skip_preamble(*bytes, file, request);
  Clutter clutter = find_clutter(*bytes, syntax, file, request);
  bytes = without(std::move(clutter), std::move(bytes), syntax);
  return syntax;
}

}  // namespace

std::unique_ptr<FileReader> make_reader(std::unique_ptr<ByteSource> bytes, const InputFile& file,
                                        const ReadRequest& request, std::size_t piece_size,
                                        const StretchRequest& part) {
  const Syntax syntax = find_table(bytes, file, request);
  piece_size = piece_bytes_for_lines(piece_size, request.batch_rows, bytes->peek(kFirstLook));
  return std::make_unique<Reader>(std::move(bytes), syntax, file, request, piece_size, part);
}

std::vector<std::uint64_t> cut_points(std::unique_ptr<ByteSource> bytes, const InputFile& file,
                                      const ReadRequest& request,
                                      std::span<const std::uint64_t> near) {
  const Syntax syntax = find_table(bytes, file, request);
  read_layout(*bytes, syntax, file, request);
  return find_row_starts(*bytes, near,
                         [&](std::string_view text) { return guess_row_start(text, syntax); });
}

}  // namespace headrace::csv
