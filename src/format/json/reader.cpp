// Where the records of a JSON file end, whatever its shape.
#include "format/json/format.h"

#include <algorithm>
#include <utility>

#include "format/json/cutter.h"
#include "format/json/rows.h"

namespace headrace::json {
namespace {

/// See `ChunkedReader`.
class RecordFramer {
 public:
  /// What a piece hands to the next.
  struct Seam {
    std::uint64_t rows_before = 0;
    std::string unfinished_record;
    CutState state;
    RepeatedPathFinder repeated_path = {};
    bool failed = false;  ///< An earlier piece raises an error, so nothing more is read.
  };

  struct Cut {
    PieceRecords records;
    std::optional<Diagnostic> error;  ///< Raised after the records.
    Seam seam;
  };

  RecordFramer(Layout layout, Framing framing) : layout_(std::move(layout)), framing_(framing) {}

  Cut cut(Chunk chunk, ChunkEnd end, std::future<Seam>& previous) const {
    Cutter cutter(chunk.text(), framing_);
    Cut cut{.records = {std::make_shared<PieceText>()}};
    cut.records.text->written = std::move(chunk.buffer);
    Seam& seam = cut.seam = previous.get();
    if (seam.failed) return cut;
    Cuts cuts = cutter.cut(seam.state);
    take_records(cuts, seam, cut.records);
    cut.error = find_fault(cuts, seam, end);
    if (auto repeat = seam.repeated_path.look(cuts.after_records, layout_))
      cut.error = std::move(repeat);
    seam.failed = cut.error.has_value();
    return cut;
  }

  /// Only lines are split, and a line end is never inside a record.
  static std::optional<bool> ends_with_row(const Cut& cut) {
    return cut.seam.failed && !cut.error ? std::nullopt : std::optional(true);
  }

  void for_each_block(const Cut& cut, ChunkEnd /*end*/,
                      const std::function<void(RowBlock&)>& on_block) const {
    json::for_each_block(cut.records, layout_, framing_.shape, on_block);
    if (cut.error) cut.error->raise();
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
    const bool sole = seam.state.records_ended && seam.rows_before + records.size() == 1;
    if (framing_.shape != JsonShape::Array || sole) {
      std::erase_if(records, [](Text record) { return is_blank(record); });
    }
    piece.records_before = seam.rows_before;
    seam.rows_before += records.size();
  }

  std::optional<Diagnostic> find_fault(const Cuts& cuts, const Seam& seam, ChunkEnd end) const {
    if (seam.unfinished_record.size() > kMaxRowBytes) {
      return record_too_long(layout_, seam.rows_before + 1, seam.unfinished_record);
    }
    std::string_view fault = cuts.fault;
    if (fault.empty() && end != ChunkEnd::NextChunk &&
        (seam.state.depth > 0 || !is_blank(seam.unfinished_record))) {
      fault = "ends before its JSON is complete";
    }
    if (fault.empty()) return std::nullopt;
    return layout_.error(formatted("{}, after {}", fault, counted(seam.rows_before, "row")));
  }

  Layout layout_;
  Framing framing_;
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

std::unique_ptr<FileReader> JsonFormat::read_text(std::unique_ptr<ByteSource> bytes,
                                                  const InputFile& file, const ReadRequest& request,
                                                  std::size_t piece_size,
                                                  const SplitRequest& part) const {
  if (has_only_cr(*bytes)) bytes = converted(std::move(bytes), std::make_unique<CrToLf>());
  Layout layout(file, request);
  const Framing framing = find_records(*bytes, layout);
  return std::make_unique<ChunkedReader<RecordFramer>>(
      std::move(bytes), RecordFramer(std::move(layout), framing),
      RecordFramer::Seam{.state = {.depth = framing.depth}}, piece_size, /*headroom=*/0, part);
}

RowFinder JsonFormat::find_rows(std::unique_ptr<ByteSource>& bytes, const InputFile& file,
                                const ReadRequest& request) const {
  if (has_only_cr(*bytes) || find_records(*bytes, Layout(file, request)).shape != JsonShape::Lines)
    return nullptr;
  return [](std::string_view text) -> std::optional<std::size_t> {
    const std::size_t end = text.find('\n');
    return end == std::string_view::npos ? std::nullopt : std::optional(end + 1);
  };
}

}  // namespace headrace::json
