// Reading one fixed-width file on all threads. A piece finds its own lines, and waits for the piece
// before only for the start of its first.
#include <algorithm>
#include <cstring>
#include <utility>

#include "base/utf8.h"
#include "format/adaptation.h"
#include "format/encoding.h"
#include "format/fixed_width/format.h"
#include "format/fixed_width/layout.h"
#include "format/text_rows.h"

namespace headrace::fixed_width {
namespace {

/// `std::count` widens each byte, and is several times slower.
std::size_t count_byte(std::string_view text, char wanted) {
  constexpr std::size_t kStep = 4 * sizeof(SixteenBytes);
  // No lane can overflow in this many bytes.
  constexpr std::size_t kRun = 63 * kStep;
  std::size_t count = 0;
  for (; text.size() >= kRun; text.remove_prefix(kRun)) {
    SixteenBytes lanes{};
#pragma GCC unroll 4
    for (std::size_t at = 0; at < kRun; at += sizeof lanes) {
      SixteenBytes bytes{};
      std::memcpy(&bytes, text.data() + at, sizeof bytes);
      lanes -= std::bit_cast<SixteenBytes>(bytes == static_cast<unsigned char>(wanted));
    }
    for (std::size_t lane = 0; lane < sizeof lanes; ++lane) count += lanes[lane];
  }
  return count + std::ranges::count(text, wanted);
}

/// See `ChunkedReader`.
class RecordFramer {
 public:
  struct Seam {
    std::uint64_t rows_before = 0;
    std::string unfinished;
  };

  struct Cut {
    Records records;
    Seam seam = {};
  };

  RecordFramer(Layout layout, std::size_t batch_rows)
      : layout_(std::move(layout)), batch_rows_(batch_rows) {}

  Cut cut(Chunk chunk, ChunkEnd end, std::future<Seam>& previous) const {
    if (end == ChunkEnd::EndOfFile) {
      --chunk.end;
      if (layout_.line_end) chunk.append(*layout_.line_end);
    }
    Cut cut;
    const std::size_t whole = layout_.line_end ? cut_lines(chunk, end, previous, cut)
                                               : cut_records(chunk, end, previous, cut);
    cut.seam.unfinished += std::string_view(chunk.buffer.data(), chunk.end).substr(whole);
    cut.records.bytes = std::move(chunk.buffer);
    cut.records.rows_before =
        std::exchange(cut.seam.rows_before, cut.seam.rows_before + cut.records.all.size());
    if (cut.seam.unfinished.size() > kMaxRowBytes) {
      file_error(layout_.file_name,
                 formatted("has more than {} in row {}, the limit for one row",
                           byte_size(kMaxRowBytes), Diagnostic::kRow),
                 "E502")
          .on_row(cut.seam.rows_before + 1)
          .raise();
    }
    return cut;
  }

  static std::optional<bool> ends_with_row(const Cut& cut) { return cut.seam.unfinished.empty(); }

  void for_each_block(Cut cut, ChunkEnd end, const std::function<void(RowBlock&)>& on_block) const {
    if (!cut.records.all.empty())
      fixed_width::for_each_block(std::move(cut.records), layout_, batch_rows_, on_block);
    const std::string& rest = cut.seam.unfinished;
    if (end != ChunkEnd::EndOfFile ||
        std::ranges::all_of(rest, [&](char byte) { return is_no_data(byte); }))
      return;
    file_error(layout_.file_name,
               formatted("ends in row {} after {}, and its records are {} long", Diagnostic::kRow,
                         counted(rest.size(), "byte"), *layout_.record_length),
               "E664")
        .on_row(cut.seam.rows_before + 1)
        .help("if the file is not cut short, correct `record_length` in the Source's `options`")
        .raise();
  }

 private:
  /// DOS ended its files with Ctrl-Z.
  bool is_no_data(char byte) const {
    return std::string_view("\r\n\x1A").contains(layout_.ascii_of(byte));
  }

  /// An empty line has no size. CR is the same byte in EBCDIC.
  static Record record_between(const char* bytes, std::size_t begin, std::size_t end) {
    while (end > begin && (bytes[end - 1] == '\r' || bytes[end - 1] == '\x1A')) --end;
    // Where CR ends the first lines, a later one may have a line feed too.
    if (begin < end && bytes[begin] == '\n') ++begin;
    return {static_cast<std::uint32_t>(begin), static_cast<std::uint32_t>(end - begin)};
  }

  /// Takes the lines from `begin` on without searching, if all have the first one's length. Returns
  /// where those end.
  std::size_t take_even_lines(std::string_view bytes, std::size_t begin,
                              std::vector<Record>& all) const {
    const char line_end = *layout_.line_end;
    const std::size_t first_end = bytes.find(line_end, begin);
    if (first_end == std::string_view::npos) return begin;
    const std::size_t stride = first_end + 1 - begin;
    const std::size_t count = (bytes.size() - begin) / stride;
    const Record first = record_between(bytes.data(), begin, first_end);
    const bool has_cr = first.size + 2 == stride;
    if (first.size == 0 || first.begin != begin || (!has_cr && first.size + 1 != stride) ||
        line_end == '\r' || count_byte(bytes.substr(begin, count * stride), line_end) != count) {
      return begin;
    }
    all.resize(count + 1);
    Record next = first;
    bool is_even = true;
    for (Record& record : std::span(all).subspan(1)) {
      record = next;
      next.begin += static_cast<std::uint32_t>(stride);
      is_even &= bytes[next.begin - 1] == line_end;
      is_even &= (bytes[next.begin - 2] == '\r') == has_cr;
    }
    all.resize(is_even ? all.size() : 1);
    return is_even ? next.begin : begin;
  }

  /// Both return the offset of what is left for the next piece.
  std::size_t cut_lines(Chunk& chunk, ChunkEnd end, std::future<Seam>& previous, Cut& cut) const {
    const std::string_view bytes(chunk.buffer.data(), chunk.end);
    const std::size_t first_end = bytes.find(*layout_.line_end, chunk.begin);
    std::vector<Record>& all = cut.records.all;
    std::size_t begin = first_end + 1;
    if (first_end != std::string_view::npos) {
      // The first is for the line that an earlier piece began.
      all.resize(1);
      begin = take_even_lines(bytes, begin, all);
      for (std::size_t next = 0;
           (next = bytes.find(*layout_.line_end, begin)) != std::string_view::npos;
           begin = next + 1) {
        if (const Record record = record_between(bytes.data(), begin, next); record.size > 0)
          all.push_back(record);
      }
    }
    cut.seam = previous.get();
    if (first_end == std::string_view::npos) return chunk.begin;

    const std::size_t old_end = chunk.end;
    chunk.prepend(std::exchange(cut.seam.unfinished, {}));
    // It wraps round if the bytes have moved towards the front.
    const std::size_t moved = chunk.end - old_end;
    if (moved != 0) {
      for (Record& record : all) record.begin += static_cast<std::uint32_t>(moved);
    }
    all.front() = record_between(chunk.buffer.data(), chunk.begin, first_end + moved);
    if (all.front().size == 0) all.erase(all.begin());
    cut.records.is_unterminated = end == ChunkEnd::EndOfFile && !all.empty() &&
                                  all.back().begin + all.back().size + 1 == chunk.end;
    return begin + moved;
  }

  std::size_t cut_records(Chunk& chunk, ChunkEnd end, std::future<Seam>& previous, Cut& cut) const {
    cut.seam = previous.get();
    chunk.prepend(std::exchange(cut.seam.unfinished, {}));
    const std::size_t length = *layout_.record_length;
    std::string_view rest = chunk.text();
    std::size_t units = rest.size();
    if (layout_.counts_characters) {
      units = count_characters(end == ChunkEnd::EndOfFile ? without_partial_character(rest) : rest);
      // The last character may go on in the next chunk.
      if (end != ChunkEnd::EndOfFile && units > 0) --units;
    }
    std::size_t begin = chunk.begin;
    for (std::size_t left = units / length; left > 0; --left) {
      const std::size_t size = layout_.counts_characters ? after_characters(rest, length) : length;
      cut.records.all.push_back(
          {static_cast<std::uint32_t>(begin), static_cast<std::uint32_t>(size)});
      begin += size;
      rest.remove_prefix(size);
    }
    return begin;
  }

  Layout layout_;
  std::size_t batch_rows_;
};

}  // namespace

std::unique_ptr<FileReader> FixedWidthFormat::read_text(std::unique_ptr<ByteSource> bytes,
                                                        const InputFile& file,
                                                        const ReadRequest& request,
                                                        std::size_t piece_size,
                                                        const SplitRequest& part) const {
  Layout layout = read_layout(bytes, file, request);
  piece_size = piece_bytes_for_lines(piece_size, request.batch_rows,
                                     std::string(layout.usual_length, ' ') + '\n');
  const std::size_t headroom = std::min(2 * layout.usual_length, piece_size) + 1;
  return std::make_unique<ChunkedReader<RecordFramer>>(
      std::move(bytes), RecordFramer(std::move(layout), request.batch_rows), RecordFramer::Seam(),
      piece_size, headroom, part);
}

std::vector<std::uint64_t> FixedWidthFormat::split_points(
    const InputFile& file, const ReadOptions& options, std::span<const std::uint64_t> near) const {
  std::unique_ptr<ByteSource> bytes = open_bytes(file);
  if (!bytes->can_seek()) return {};
  const ReadRequest request{.options = options};
  const Layout layout = read_layout(bytes, file, request);
  if (!bytes->can_seek()) return {};
  if (layout.line_end) {
    return find_row_starts(*bytes, near, [end = *layout.line_end](std::string_view text) {
      return text.contains(end) ? std::optional(text.find(end) + 1) : std::nullopt;
    });
  }
  std::vector<std::uint64_t> starts;
  const std::uint64_t first = bytes->position();
  const std::uint64_t length = *layout.record_length;
  for (const std::uint64_t offset : layout.counts_characters ? near.first(0) : near) {
    const std::uint64_t start =
        first + ((std::max(offset, first + 1) - first + length - 1) / length * length);
    if (start + length <= file.size && (starts.empty() || starts.back() < start))
      starts.push_back(start);
  }
  return starts;
}

}  // namespace headrace::fixed_width
