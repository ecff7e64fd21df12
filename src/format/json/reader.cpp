// Reading one JSON file on all threads, whatever its shape.
//
// A piece is a fixed number of bytes, and owns the records that end in it. It marks its text, waits
// for the piece before to hand over its unfinished record, cuts its own records, and hands on the
// rest before it parses any.
#include "format/json/reader.h"

#include <algorithm>
#include <future>
#include <utility>

#include "format/json/cutter.h"
#include "format/json/rows.h"

namespace headrace::json {
namespace {

/// What a piece hands to the next.
struct Seam {
  std::int64_t records_before = 0;
  std::string unfinished_record;
  CutState state;
  RepeatedPathFinder repeated_path = {};
  bool failed = false;  ///< An earlier piece raises an error, so nothing more is read.
};

class Piece final : public FilePiece {
 public:
  Piece(std::shared_ptr<const Layout> layout, Framing framing, PendingChunk pending,
        std::future<Seam>& seam, StretchRequest ends)
      : layout_(std::move(layout)),
        framing_(framing),
        pending_(std::move(pending)),
        ends_(std::move(ends)),
        from_previous_(std::exchange(seam, to_next_.get_future())) {}

  std::uint64_t bytes() const override { return pending_.bytes; }

  void load(const std::function<void(RowBlock&)>& on_block) override {
    PieceRecords piece{std::make_shared<PieceText>()};
    std::optional<Diagnostic> error;
    try {
      Chunk chunk = std::exchange(pending_.load, nullptr)();
      if (pending_.last) chunk.append('\n');
      Cutter cutter(chunk.text(), framing_);
      piece.text->written = std::move(chunk.buffer);

      Seam seam = from_previous_.get();
      if (!seam.failed) {
        Cuts cuts = cutter.cut(seam.state);
        take_records(cuts, seam, piece);
        error = find_fault(cuts, seam);
        if (auto repeat = seam.repeated_path.look(cuts.after_records, *layout_))
          error = std::move(repeat);
        seam.failed = error.has_value();
        if (ends_.on_end) ends_.on_end({seam.records_before - ends_.stretch.rows_before});
      }
      to_next_.set_value(std::move(seam));
    } catch (...) {
      to_next_.set_exception(std::current_exception());
      throw;
    }
    for_each_block(piece, *layout_, framing_.shape, on_block);
    if (error) error->raise();
  }

 private:
  void take_records(Cuts& cuts, Seam& seam, PieceRecords& piece) const {
    std::vector<Text>& records = piece.records = std::move(cuts.records);
    if (!records.empty() && !seam.unfinished_record.empty()) {
      std::string whole = std::exchange(seam.unfinished_record, {});
      whole.append(records.front()).push_back('\n');
      records.front() = piece.text->made.copy(whole).substr(0, whole.size() - 1);
    }
    seam.unfinished_record += cuts.rest;
    // Between commas, a blank is a fault. It is only allowed as all that an array holds.
    const bool sole = seam.state.records_ended && seam.records_before + std::ssize(records) == 1;
    if (framing_.shape != JsonShape::Array || sole) {
      std::erase_if(records, [](Text record) { return is_blank(record); });
    }
    piece.records_before = seam.records_before;
    seam.records_before += std::ssize(records);
  }

  std::optional<Diagnostic> find_fault(const Cuts& cuts, const Seam& seam) const {
    if (seam.unfinished_record.size() > kMaxRowBytes) {
      return record_too_long(*layout_, seam.records_before + 1, seam.unfinished_record);
    }
    std::string_view fault = cuts.fault;
    if (fault.empty() && pending_.last &&
        (seam.state.depth > 0 || !is_blank(seam.unfinished_record))) {
      fault = "ends before its JSON is complete";
    }
    if (fault.empty()) return std::nullopt;
    return layout_->error(formatted("{}, after {}", fault, counted(seam.records_before, "row")));
  }

  std::shared_ptr<const Layout> layout_;
  Framing framing_;
  PendingChunk pending_;
  StretchRequest ends_;  // If it is the last piece of a stretch.
  std::promise<Seam> to_next_;
  std::future<Seam> from_previous_;
};

class Reader final : public FileReader {
 public:
  Reader(std::unique_ptr<ByteSource> bytes, const InputFile& file, const ReadRequest& request,
         std::size_t piece_size, const StretchRequest& part)
      : bytes_(std::move(bytes)),
        layout_(std::make_shared<const Layout>(file, request)),
        framing_(find_records(*bytes_, *layout_)),
        piece_size_(piece_size),
        part_(part) {
    if (!part.stretch.is_whole())
      bytes_ = between(std::move(bytes_), part.stretch.from, part.stretch.to);
    std::promise<Seam> start;
    seam_ = start.get_future();
    start.set_value({.records_before = static_cast<std::int64_t>(part.stretch.rows_before),
                     .state = {.depth = framing_.depth}});
  }

  std::unique_ptr<FilePiece> next_piece() override {
    if (!bytes_) return nullptr;
    PendingChunk chunk = bytes_->next_chunk(piece_size_, /*headroom=*/0);
    if (chunk.last) bytes_.reset();
    return std::make_unique<Piece>(layout_, framing_, std::move(chunk), seam_,
                                   bytes_ ? StretchRequest{} : part_);
  }

 private:
  std::unique_ptr<ByteSource> bytes_;
  std::shared_ptr<const Layout> layout_;
  Framing framing_;
  std::size_t piece_size_;
  StretchRequest part_;
  std::future<Seam> seam_;
};

/// JSON has a CR only as white space, so that LF can take its place.
class CrToLf final : public Converter {
 public:
  void convert(std::string_view& input, std::span<char>& output) override {
    const std::size_t size = std::min(input.size(), output.size());
    std::ranges::replace_copy(input.substr(0, size), output.begin(), '\r', '\n');
    input.remove_prefix(size);
    output = output.subspan(size);
  }
};

bool has_only_cr(ByteSource& bytes) {
  constexpr std::size_t kSearchedBytes = std::size_t{64} << 10;
  if (bytes.peek(kFirstLook).contains('\n')) return false;
  const std::string_view start = bytes.peek(kSearchedBytes);
  return start.contains('\r') && !start.contains('\n');
}

}  // namespace

std::unique_ptr<FileReader> make_reader(std::unique_ptr<ByteSource> bytes, const InputFile& file,
                                        const ReadRequest& request, std::size_t piece_size,
                                        const StretchRequest& part) {
  if (has_only_cr(*bytes)) bytes = converted(std::move(bytes), std::make_unique<CrToLf>());
  return std::make_unique<Reader>(std::move(bytes), file, request, piece_size, part);
}

std::vector<std::uint64_t> cut_points(std::unique_ptr<ByteSource> bytes, const InputFile& file,
                                      const ReadRequest& request,
                                      std::span<const std::uint64_t> near) {
  if (has_only_cr(*bytes) || find_records(*bytes, Layout(file, request)).shape != JsonShape::Lines)
    return {};
  return find_row_starts(*bytes, near, [](std::string_view text) -> std::optional<std::size_t> {
    const std::size_t end = text.find('\n');
    return end == std::string_view::npos ? std::nullopt : std::optional(end + 1);
  });
}

}  // namespace headrace::json
