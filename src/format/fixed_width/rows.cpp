// From records to columns. Nearly always a record is ASCII and holds all fields, and its cells are
// then found by their offsets alone.
#include <algorithm>
#include <bit>
#include <numeric>

#include "base/utf8.h"
#include "format/adaptation.h"
#include "format/cell_block.h"
#include "format/encoding.h"
#include "format/fixed_width/layout.h"
#include "format/short_column.h"
#include "format/short_forms.h"

namespace headrace::fixed_width {
namespace {

using short_form::load;
using short_form::Word;

constexpr Word repeated(char byte) {
  return Word{0x0101'0101'0101'0101} * static_cast<unsigned char>(byte);
}
constexpr Word low_bytes(std::size_t count) {
  return count == 0 ? 0 : ~Word{0} >> (64 - (8 * count));
}
constexpr Word kSpaces = repeated(' ');

/// Both take padded text, and look at eight bytes at a time.
inline Text without_leading(Text text, Word pads) {
  for (std::size_t at = 0; at < text.size(); at += sizeof(Word)) {
    const Word others = load(text.data() + at) ^ pads;
    if (others == 0) continue;
    text.remove_prefix(std::min(at + (std::countr_zero(others) / 8), text.size()));
    return text;
  }
  return {text.data(), 0};
}

inline Text without_trailing(Text text, Word pads) {
  std::size_t size = text.size();
  for (; size > sizeof(Word); size -= sizeof(Word)) {
    const Word others = load(text.data() + size - sizeof(Word)) ^ pads;
    if (others != 0) return {text.data(), size - (std::countl_zero(others) / 8)};
  }
  const Word others = (load(text.data()) ^ pads) & low_bytes(size);
  return {text.data(), sizeof(Word) - (std::countl_zero(others) / 8)};
}

/// Trims the spaces of a field of at most 16 bytes, with no branch on how many there are.
class NarrowTrimmer {
 public:
  static constexpr std::size_t kMostWidth = 2 * sizeof(Word);

  explicit NarrowTrimmer(std::size_t width)
      : width_(width),
        low_(low_bytes(std::min(width, sizeof(Word)))),
        high_(low_bytes(width - std::min(width, sizeof(Word)))) {}

  /// Mostly a value has spaces on only one side.
  template <bool kIsRightJustified>
  Text trim(const char* field) const {
    const Word low = (load(field) ^ kSpaces) & low_;
    const Word high = (load(field + sizeof(Word)) ^ kSpaces) & high_;
    if (field[kIsRightJustified ? width_ - 1 : 0] == ' ') [[unlikely]]
      return without_leading(without_trailing({field, width_}, kSpaces), kSpaces);
    if constexpr (kIsRightJustified) {
      const Word lacks_low = -Word{low == 0};
      const std::size_t begin =
          (lacks_low & sizeof(Word)) +
          (static_cast<unsigned>(__builtin_ctzll(low | (high & lacks_low))) / 8);
      return {field + begin, width_ - begin};
    }
    const Word has_high = -Word{high != 0};
    return {field, (has_high & sizeof(Word)) +
                       ((63U ^ __builtin_clzll(high | (low & ~has_high))) / 8) + 1};
  }

 private:
  std::size_t width_;
  Word low_;
  Word high_;
};

/// Zeros before a number are a part of it, unless they stand before its sign or may be all of it.
Text without_padding(Text text, const FixedField& field, bool is_number) {
  if (!field.trims) return text;
  text = without_leading(without_trailing(text, kSpaces), kSpaces);
  if (field.pad == ' ') return text;
  const Word pads = repeated(field.pad);
  const Text bare =
      field.is_right_justified ? without_leading(text, pads) : without_trailing(text, pads);
  if (field.pad != '0' || !is_number || bare.starts_with('-') || bare.starts_with('+')) return bare;
  const bool needs_zero =
      bare.size() < text.size() && (bare.empty() || bare.front() < '0' || bare.front() > '9');
  return text.substr(text.size() - bare.size() - (needs_zero ? 1 : 0));
}

/// `others` has a zero byte for each space.
inline void put_last_bytes(Word others, std::size_t cell, ShortCells& run) {
  const std::size_t spaces =
      others == 0 ? sizeof(Word) : static_cast<unsigned>(__builtin_ctzll(others)) / 8;
  run.first_bytes[cell] = (others ^ kSpaces) >> ((8 * spaces) % 64);
  run.sizes[cell] = sizeof(Word) - spaces;
}

/// What a piece's String columns point into.
struct PieceBytes {
  Buffer written;
  /// The same with the ASCII character of each byte, if the layout has a table of them.
  Buffer translated = {};

  const char* ascii() const { return (translated.size() > 0 ? translated : written).data(); }
};

class Block final : public CellBlock {
 public:
  Block(const Layout& layout, std::shared_ptr<const PieceBytes> bytes,
        std::span<const Record> records, std::uint64_t rows_before, bool is_unterminated)
      : CellBlock(layout),
        layout_(layout),
        bytes_(std::move(bytes)),
        text_(bytes_->ascii()),
        records_(records),
        rows_before_(rows_before),
        is_unterminated_(is_unterminated) {
    is_ascii_ = is_ascii(
        {text_ + records.front().begin, text_ + records.back().begin + records.back().size});
    std::uint32_t shortest = records.front().size;
    std::uint32_t differing = 0;
    for (const Record& record : records) differing |= record.size ^ shortest;
    if (differing != 0) shortest = std::ranges::min(records, {}, &Record::size).size;
    is_whole_ = shortest >= layout.extent;
    is_usual_ = is_whole_ && differing == 0 &&
                shortest == layout.record_length.value_or(layout.usual_length);
  }

  std::size_t size() const override { return records_.size(); }

  void row_numbers(std::span<std::int64_t> numbers) const override {
    std::iota(numbers.begin(), numbers.end(), static_cast<std::int64_t>(rows_before_) + 1);
  }

  void check_rows(RowFailures& failures) override {
    for (Row row = 0; !(is_usual_ && is_ascii_) && row < size(); ++row) {
      const bool is_plain = is_ascii_ || is_ascii(line(row));
      std::string why = wrong_length(row, is_plain);
      if (why.empty() && !is_plain) why = wrong_bytes(row);
      if (!why.empty())
        failures.add(
            {.row = row, .message = std::move(why), .value = with_bad_bytes_escaped(line(row))});
    }
  }

  bool is_empty(Row row) const override { return without_leading(line(row), kSpaces).empty(); }

 private:
  Text line(std::size_t row) const { return {text_ + records_[row].begin, records_[row].size}; }

  /// As it stands in the line, but for what that lacks.
  Text slice(std::size_t row, const FixedField& field) const {
    Text text = line(row);
    const bool walks = layout_.counts_characters && !is_ascii_;
    text.remove_prefix(walks ? after_characters(text, field.start)
                             : std::min(field.start, text.size()));
    return text.substr(0, walks ? after_characters(text, field.width) : field.width);
  }

  /// Whether the slice can be decoded. It appends UTF-8, unless the file is that.
  bool decode(Text slice, ByteWriter& out) const {
    if (layout_.encoding.empty()) return is_utf8(slice);
    if (!decoder_) decoder_.emplace(Transcoder::from(layout_.encoding));
    return decoder_->convert({bytes_->written.data() + (slice.data() - text_), slice.size()}, out);
  }

  std::string wrong_length(Row row, bool is_plain) const {
    const Text text = line(row);
    const std::size_t characters =
        is_plain || !layout_.encoding.empty() ? text.size() : count_characters(text);
    const std::size_t length = layout_.counts_characters ? characters : text.size();
    const std::size_t usual = layout_.record_length.value_or(layout_.usual_length);
    if (layout_.doubts_unit && length != usual && characters == usual && is_utf8(text)) {
      return "the line has the usual length in characters, but not in bytes; set `width_unit` in "
             "the Source's `options` "
             "to what the widths count, `characters` or `bytes`";
    }
    if (layout_.record_length && length != usual)
      return formatted("the line is {} long, and `record_length` is {}", length, usual);
    if (length > usual && usual >= layout_.extent) {
      const Text tail = text.substr(usual);
      const bool has_two =
          (length % usual == 0 && !without_leading(tail, kSpaces).empty()) || tail.contains('\r');
      if (has_two)
        return "the line seems to hold several records; if its tail is no record, declare it as a "
               "column";
    }
    if (length > usual && text.substr(0, layout_.extent + 1).contains('\r'))
      return "the line holds a CR, and so perhaps several records";
    return length < layout_.extent ? cut_short(row, length) : "";
  }

  /// Editors remove the spaces at a line's end, but no number ends in those.
  std::string cut_short(Row row, std::size_t length) const {
    if (is_unterminated_ && row + 1 == size() && layout_.is_uniform &&
        length < layout_.usual_length)
      return "the file ends within this record, which is shorter than the others";
    for (const Declared& column : layout_.declared) {
      const FixedField& field = layout_.fields[*column.cell];
      if (!field.is_right_justified || field.end() <= length ||
          without_leading(slice(row, field), kSpaces).empty())
        continue;
      return formatted(
          "the line ends within `{}`, so its value may be cut short; if it is written from the "
          "left, set `justify: left`",
          printable(column.parser.spec().name.text));
    }
    return {};
  }

  std::string wrong_bytes(Row row) const {
    ByteWriter room;
    for (const Declared& column : layout_.declared) {
      if (decode(slice(row, layout_.fields[*column.cell]), room)) continue;
      const std::string name = printable(column.parser.spec().name.text);
      if (layout_.encoding.empty() && is_utf8(line(row)))
        return formatted(
            "`{}` starts or ends within a character; if the widths count characters, set "
            "`width_unit: characters`",
            name);
      return formatted("`{}` is not {}; {}", name,
                       layout_.encoding.empty() ? "UTF-8" : layout_.encoding, kEncodingHelp);
    }
    return {};
  }

  template <class RowList>
  void find_cells(std::size_t cell, RowList rows, Column& column) const {
    const FixedField field = layout_.fields[cell];
    Text* const out = column.mutable_values<Text>().data();
    const bool needs_decoding = !is_ascii_ && !layout_.encoding.empty();
    if (is_whole_ && field.trims && field.pad == ' ' && !needs_decoding &&
        (is_ascii_ || !layout_.counts_characters)) {
      const char* const start = text_ + field.start;
      const Record* const records = records_.data();
      if (field.width <= NarrowTrimmer::kMostWidth) {
        const NarrowTrimmer narrow(field.width);
        const auto trim_all = [&]<bool kIsRightJustified> {
#pragma GCC unroll 4
          for (std::size_t i = 0; i < rows.size(); ++i)
            out[i] = narrow.trim<kIsRightJustified>(start + records[rows[i]].begin);
        };
        field.is_right_justified ? trim_all.template operator()<true>()
                                 : trim_all.template operator()<false>();
        return;
      }
      for (std::size_t i = 0; i < rows.size(); ++i) {
        const Text text = without_trailing({start + records[rows[i]].begin, field.width}, kSpaces);
        out[i] = *text.data() == ' ' ? without_leading(text, kSpaces) : text;
      }
      return;
    }
    const bool is_number = is_numeric(layout_.declared[cell].parser.spec().type.kind);
    ByteWriter room;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      Text text = slice(rows[i], field);
      room.clear();
      if (needs_decoding && !is_ascii(text) && decode(text, room))
        text = column.arena().copy(room.view());
      out[i] = without_padding(text, field, is_number);
    }
  }

  Column texts(std::size_t cell, const Rows* rows) const override {
    Column column = Column::allocate(Kind::String, rows != nullptr ? rows->size() : size());
    column.keep_alive(bytes_);
    rows != nullptr ? find_cells(cell, *rows, column) : find_cells(cell, AllRows{size()}, column);
    return column;
  }

  Column cells(const Declared& declared, const Rows* rows) const override {
    Column column = texts(*declared.cell, rows);
    if (!declared.is_nullable_text && declared.parser.null_values().empty()) return column;
    for (std::size_t i = 0; i < column.size(); ++i) {
      const Text text = column.values<Text>()[i];
      if (text.empty() ? declared.is_nullable_text : declared.parser.is_null_value(text))
        column.set_null(i);
    }
    return column;
  }

  std::optional<Kind> short_kind(const Declared& declared) const override {
    const FixedField& field = layout_.fields[*declared.cell];
    const bool is_plain = is_whole_ && (is_ascii_ || !layout_.counts_characters) && field.trims &&
                          (field.pad == ' ' || field.pad == '0');
    return is_plain && (field.pad != '0' || !declared.parser.refuses_padding())
               ? declared.parser.short_kind()
               : std::nullopt;
  }

  std::vector<Row> read_short(const Declared& declared, Kind kind, Column* values) const override {
    const FixedField& field = layout_.fields[*declared.cell];
    const bool ends_at_right =
        kind != Kind::Date && field.is_right_justified && field.width <= 2 * sizeof(Word);
    const bool takes_zeros = !declared.parser.refuses_padding();
    const auto gather = [&](std::size_t first, std::size_t count, ShortCells& run) {
      const std::span<const Record> records = records_.subspan(first, count);
      ends_at_right ? gather_numbers(field, records, takes_zeros, run)
                    : gather_trimmed(field, records, run);
    };
    return read_short_column(kind, declared.parser, size(), gather, values);
  }

  /// Takes a field's last eight bytes without the spaces in front. Anything before those but
  /// spaces, or zeros before a digit, gives a size that is missed.
  void gather_numbers(const FixedField& field, std::span<const Record> records, bool takes_zeros,
                      ShortCells& run) const {
    const std::size_t before = field.width - std::min(field.width, sizeof(Word));
    const std::size_t lacking = sizeof(Word) - (field.width - before);
    const Word front_mask = low_bytes(before);
    const char* const start = text_ + field.start;
    if (before == 0) {
#pragma GCC unroll 4
      for (std::size_t i = 0; i < records.size(); ++i)
        put_last_bytes((load(start + records[i].begin) ^ kSpaces) << (8 * lacking), i, run);
      return;
    }
    for (std::size_t i = 0; i < records.size(); ++i) {
      const char* const at = start + records[i].begin;
      const Word front = load(at);
      put_last_bytes(load(at + before) ^ kSpaces, i, run);
      if (((front ^ kSpaces) & front_mask) == 0) [[likely]]
        continue;
      const bool is_zeros =
          takes_zeros && ((front ^ repeated('0')) & front_mask) == 0 && at[before] >= '0';
      if (!is_zeros) run.sizes[i] = ~Word{0};
    }
  }

  void gather_trimmed(const FixedField& field, std::span<const Record> records,
                      ShortCells& run) const {
    const char* const start = text_ + field.start;
    const std::size_t width = field.width;
#pragma GCC unroll 4
    for (std::size_t i = 0; i < records.size(); ++i) {
      Text text(start + records[i].begin, width);
      if (text.back() == ' ' || text.front() == ' ') [[unlikely]]
        text = without_leading(without_trailing(text, kSpaces), kSpaces);
      run.sizes[i] = text.size();
      run.first_bytes[i] = load(text.data());
      run.next_bytes[i] = load(text.data() + sizeof(Word));
    }
  }

  const Layout& layout_;
  std::shared_ptr<const PieceBytes> bytes_;
  const char* text_;
  std::span<const Record> records_;
  std::uint64_t rows_before_;
  bool is_unterminated_;
  bool is_ascii_ = false;
  bool is_whole_ = false;  // Each record holds all fields.
  bool is_usual_ = false;  // And has the length that it should.
  mutable std::optional<Transcoder> decoder_;
};

}  // namespace

void for_each_block(Records records, const Layout& layout, std::size_t batch_rows,
                    const std::function<void(RowBlock&)>& on_block) {
  const auto bytes = std::make_shared<PieceBytes>(std::move(records.bytes));
  std::span<const Record> left = records.all;
  if (layout.ascii) {
    bytes->translated = Buffer(bytes->written.size());
    const std::size_t begin = left.front().begin;
    std::transform(
        bytes->written.data() + begin, bytes->written.data() + left.back().begin + left.back().size,
        bytes->translated.data() + begin,
        [&table = *layout.ascii](char byte) { return table[static_cast<unsigned char>(byte)]; });
  }
  for (std::size_t blocks = (left.size() + batch_rows - 1) / batch_rows; blocks > 0; --blocks) {
    const std::size_t size = left.size() / blocks;
    Block block(layout, bytes, left.first(size),
                records.rows_before + records.all.size() - left.size(),
                records.is_unterminated && blocks == 1);
    on_block(block);
    left = left.subspan(size);
  }
}

}  // namespace headrace::fixed_width
