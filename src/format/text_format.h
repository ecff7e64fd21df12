// What the text formats share: archives, encodings, and reading a file on all threads.
#pragma once

#include <future>
#include <utility>

#include "format/file_format.h"
#include "format/shared_keys.h"

namespace headrace {

class TextFormat : public FileFormat {
 public:
  using FileFormat::FileFormat;

  std::unique_ptr<FileReader> open(const InputFile& file, const ReadRequest& request,
                                   const SplitRequest& part, ByteStream stream) const final;
  std::vector<std::uint64_t> split_points(const InputFile& file, const ReadOptions& options,
                                          std::span<const std::uint64_t> near) const override;

  /// What `read_text` is given of a file's bytes. Unless it is overridden, that is UTF-8.
  virtual std::unique_ptr<ByteSource> text_of(std::unique_ptr<ByteSource> bytes,
                                              const ReadOptions& options,
                                              const InputFile& file) const;

  /// Reads what precedes the rows of `text` at once, and the rows in pieces of about
  /// `piece_size` bytes.
  virtual std::unique_ptr<FileReader> read_text(std::unique_ptr<ByteSource> text,
                                                const InputFile& file, const ReadRequest& request,
                                                std::size_t piece_size,
                                                const SplitRequest& part) const = 0;
  /// Consumes what precedes the rows. Gives no finder if rows can only be told from the start.
  virtual RowFinder find_rows(std::unique_ptr<ByteSource>& /*text*/, const InputFile& /*file*/,
                              const ReadRequest& /*request*/) const {
    return nullptr;
  }
};

/// What follows a chunk.
enum class ChunkEnd : std::uint8_t { NextChunk, NextSplit, EndOfFile };

/// Reads a text in chunks of a fixed size, each a piece that owns the rows that end in it. A piece
/// scans what it can alone, waits for the piece before to hand over its unfinished row, and hands
/// on its own before it parses a value. So pieces wait for each other only briefly.
///
/// The Framer, which is thread-safe, knows where rows end:
///
///     struct Seam;               // What a piece hands to the next, with `rows_before`.
///     struct Cut { Seam seam; }  // A chunk's whole rows, and the seam after them.
///     Cut cut(Chunk, ChunkEnd, std::future<Seam>& previous) const;
///     std::optional<bool> ends_with_row(const Cut&) const;  // Absent if the file has failed.
///     void for_each_block(Cut, ChunkEnd, on_block) const;
template <class Framer>
class ChunkedReader : public FileReader {
 public:
  using Seam = Framer::Seam;

  /// Each chunk has `headroom` bytes of room in front, for the unfinished row.
  ChunkedReader(std::unique_ptr<ByteSource> text, Framer framer, Seam first, std::size_t piece_size,
                std::size_t headroom, const SplitRequest& part)
      : text_(std::move(text)),
        framer_(std::make_shared<const Framer>(std::move(framer))),
        piece_size_(piece_size),
        headroom_(headroom),
        part_(part) {
    if (!part.split.is_whole()) text_ = between(std::move(text_), part.split.from, part.split.to);
    first.rows_before = part.split.rows_before;
    std::promise<Seam> start;
    seam_ = start.get_future();
    start.set_value(std::move(first));
  }

  std::unique_ptr<FilePiece> next_piece() final {
    if (!text_) return nullptr;
    PendingChunk chunk = text_->next_chunk(piece_size_, headroom_);
    if (chunk.last) text_.reset();
    return std::make_unique<Piece>(framer_, std::move(chunk), seam_,
                                   text_ ? SplitRequest{} : part_);
  }

 protected:
  const Framer& framer() const { return *framer_; }

 private:
  class Piece final : public FilePiece {
   public:
    Piece(std::shared_ptr<const Framer> framer, PendingChunk pending, std::future<Seam>& seam,
          SplitRequest ends)
        : framer_(std::move(framer)),
          pending_(std::move(pending)),
          ends_(std::move(ends)),
          from_previous_(std::exchange(seam, to_next_.get_future())) {}

    std::uint64_t bytes() const override { return pending_.bytes; }

    void load(const std::function<void(RowBlock&)>& on_block) override {
      using enum ChunkEnd;
      const ChunkEnd last = ends_.split.to == FileSplit::kToEnd ? EndOfFile : NextSplit;
      const ChunkEnd end = pending_.last ? last : NextChunk;
      typename Framer::Cut cut;
      try {
        Chunk chunk = std::exchange(pending_.load, nullptr)();
        if (end == EndOfFile) chunk.append('\n');
        cut = framer_->cut(std::move(chunk), end, from_previous_);
      } catch (...) {
        to_next_.set_exception(std::current_exception());
        throw;
      }
      if (end == NextChunk) to_next_.set_value(std::exchange(cut.seam, {}));
      if (const auto is_whole = ends_.on_end ? framer_->ends_with_row(cut) : std::nullopt) {
        ends_.on_end(
            {cut.seam.rows_before - ends_.split.rows_before, *is_whole || end == EndOfFile});
      }
      framer_->for_each_block(std::move(cut), end, on_block);
    }

   private:
    std::shared_ptr<const Framer> framer_;
    PendingChunk pending_;
    SplitRequest ends_;  // Empty unless it is the last piece.
    std::promise<Seam> to_next_;
    std::future<Seam> from_previous_;
  };

  std::unique_ptr<ByteSource> text_;
  std::shared_ptr<const Framer> framer_;
  std::size_t piece_size_;
  std::size_t headroom_;
  SplitRequest part_;
  std::future<Seam> seam_;
};

}  // namespace headrace
