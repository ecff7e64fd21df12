// Writes each value at its field's place. A value that does not fit fails its row, unless its
// column allows it to be cut.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>
#include <numeric>

#include "base/utf8.h"
#include "column/decimal.h"
#include "column/extras.h"
#include "column/nested.h"
#include "format/encoding.h"
#include "format/fixed_width/format.h"
#include "format/text_rows.h"

namespace headrace::fixed_width {
namespace {

using Truncation = FixedField::Truncation;

/// Measures text as the file's widths count it. For one thread.
class Ruler {
 public:
  explicit Ruler(const WriteOptions& options) {
    if (!options.encoding.empty()) encoder_.emplace(Transcoder::to(options.encoding));
    counts_characters_ = own(options).width_unit == WidthUnit::Characters ||
                         (encoder_ && unit_bytes(options.encoding) > 1);
  }

  /// Whether the length of any text is its size.
  bool is_trivial() const { return !encoder_ && !counts_characters_; }

  bool can_encode(std::string_view text) {
    room_.clear();
    return !encoder_ || encoder_->convert(text, room_);
  }

  std::size_t length_of(std::string_view text) {
    if (is_trivial() || is_ascii(text)) return text.size();
    if (counts_characters_) return count_characters(text);
    can_encode(text);
    return room_.size();
  }

  /// The whole characters that fit.
  std::string_view cut(std::string_view text, std::size_t width) {
    constexpr std::size_t kLongestCharacter = 4;
    for (std::size_t size = std::min(text.size(), is_trivial() ? width : kLongestCharacter * width);
         ; --size) {
      const bool is_whole = size == text.size() || !continues_character(text[size]);
      if (is_whole && length_of(text.substr(0, size)) <= width) return text.substr(0, size);
    }
  }

 private:
  std::optional<Transcoder> encoder_;
  bool counts_characters_ = false;
  ByteWriter room_;
};

/// The fields in the sequence in which they stand.
struct RecordPlan {
  struct Place {
    std::size_t column = 0;
    FixedField field;
    std::size_t gap = 0;  ///< The spaces before it.
    bool is_number = false;
    /// Whether a minus sign stands before the padding, as it does before zeros.
    bool signs_first = false;
    SixteenBytes pads = {};
  };

  std::vector<Place> places;
  std::size_t length = 0;
  std::size_t last_gap = 0;
};

[[noreturn]] void raise_bad_layout(const WriteRequest& request, std::string_view fault,
                                   std::string help) {
  Diagnostic::error("E663", formatted("`{}` {}", request.sink.text, fault))
      .at(request.sink.span)
      .help(std::move(help))
      .raise();
}

RecordPlan plan_record(const WriteRequest& request) {
  RecordPlan plan;
  for (std::size_t i = 0; i < request.names.size(); ++i) {
    const std::string name = printable(request.names[i]);
    const Kind kind = request.types[i].kind;
    if (i >= request.fields.size() || !request.fields[i])
      raise_bad_layout(request, formatted("has no field for `{}`", name),
                       "give it a `width` in the Sink's `schema`, or `exclude` it");
    if (kind == Kind::Array || kind == Kind::Map)
      raise_bad_layout(request,
                       formatted("cannot put `{}`, which is {}, in a field", name, kind_name(kind)),
                       "make text of it in a Transform");
    const FixedField& field = *request.fields[i];
    plan.places.push_back({i, field, 0, is_numeric(kind), is_numeric(kind) && field.pad == '0',
                           SixteenBytes{} + static_cast<unsigned char>(field.pad)});
  }
  std::ranges::stable_sort(plan.places, {},
                           [](const RecordPlan::Place& place) { return place.field.start; });
  for (const RecordPlan::Place* before = nullptr; RecordPlan::Place& place : plan.places) {
    if (before != nullptr && place.field.start < plan.length) {
      raise_bad_layout(
          request,
          formatted("has fields that overlap: `{}` is from {} to {}, and `{}` from {} to {}",
                    printable(request.names[before->column]), before->field.start,
                    before->field.end(), printable(request.names[place.column]), place.field.start,
                    place.field.end()),
          "correct their `start` or `width`");
    }
    place.gap = place.field.start - plan.length;
    plan.length = place.field.end();
    before = &place;
  }
  const std::size_t length = own(request.options).record_length.value_or(plan.length);
  if (length < plan.length)
    raise_bad_layout(request,
                     formatted("has fields up to {}, past its `record_length`", plan.length),
                     "correct one of them");
  plan.last_gap = length - std::exchange(plan.length, length);
  return plan;
}

constexpr std::size_t kShort = sizeof(SixteenBytes);
constexpr SixteenBytes kBlanks = SixteenBytes{} + ' ';

/// Both write to padded room, and return the end.
inline char* fill(char* out, SixteenBytes pads, std::size_t count) {
  std::memcpy(out, &pads, kShort);
  if (count > kShort) [[unlikely]]
    std::memset(out, pads[0], count);
  return out + count;
}

inline char* put(char* out, Text text) {
  std::memcpy(out, text.data(), kShort);
  return text.size() > kShort ? copy_text(out, text) : out + text.size();
}

class FixedRows final : public TextRows {
 public:
  FixedRows(const WriteRequest& request, const RecordPlan& plan)
      : request_(request), plan_(plan), ruler_(request.options) {}

  std::size_t add(const OutputRows& rows, std::size_t first) override {
    const std::size_t before = size();
    CellGrid grid(rows.columns.size(), rows.size);
    while (first < rows.size) {
      const std::size_t count = std::min(grid.capacity(), rows.size - first);
      grid.clear();
      std::size_t bytes = 0;
      for (std::size_t i = 0; i < rows.columns.size(); ++i)
        bytes += grid.fill_plain(i, rows.columns[i], request_.types[i], first, count);
      ruler_.is_trivial() ? join_cells<true>(grid, count, bytes)
                          : join_cells<false>(grid, count, bytes);
      first += count;
    }
    encode_from(before, request_.options.encoding);
    return first;
  }

 private:
  template <bool kIsTrivial>
  void join_cells(const CellGrid& grid, std::size_t count, std::size_t bytes) {
    const std::string_view line_end = request_.options.line_end();
    const std::span<const RecordPlan::Place> places = plan_.places;
    const std::size_t last_gap = plan_.last_gap;
    std::array<char, 2> ending{};
    line_end.copy(ending.data(), ending.size());
    char* out = text_.reserve(bytes + (count * (plan_.length + line_end.size())));
    const char* const start = out - text_.size();
    ends_.resize(ends_.size() + count);
    std::size_t* const ends = ends_.data() + ends_.size() - count;
    for (std::size_t row = 0; row < count; ++row) {
      const Text* const cells = grid.row(row);
      for (const RecordPlan::Place& place : places) {
        if (place.gap > 0) out = fill(out, kBlanks, place.gap);
        out = write_cell<kIsTrivial>(cells[place.column], place, out);
      }
      if (last_gap > 0) out = fill(out, kBlanks, last_gap);
      std::memcpy(out, &ending, sizeof ending);
      out += line_end.size();
      ends[row] = static_cast<std::size_t>(out - start);
    }
    text_.commit(out);
  }

  template <bool kIsTrivial>
  [[gnu::always_inline]] char* write_cell(Text cell, const RecordPlan::Place& place, char* out) {
    const std::size_t width = place.field.width;
    // With its pad, a null might be read as a value.
    if (cell.data() == nullptr) return fill(out, kBlanks, width);
    std::size_t length = kIsTrivial ? cell.size() : ruler_.length_of(cell);
    if (length > width) [[unlikely]] {
      cell = ruler_.cut(cell, width);
      length = ruler_.length_of(cell);
    }
    if (!place.field.is_right_justified) return fill(put(out, cell), place.pads, width - length);
    if (place.signs_first && cell.starts_with('-')) [[unlikely]] {
      *out++ = '-';
      cell.remove_prefix(1);
    }
    return put(fill(out, place.pads, width - length), cell);
  }

  const WriteRequest& request_;
  const RecordPlan& plan_;
  Ruler ruler_;
};

class FixedFile final : public FileWriter {
 public:
  explicit FixedFile(const WriteRequest& request) : request_(request) {}

  std::string head() override { return byte_order_mark(request_); }
  std::string_view append(RowBuffer& rows, std::size_t first, std::size_t end) override {
    return static_cast<FixedRows&>(rows).text(first, end);
  }
  std::string tail() override { return {}; }

 private:
  const WriteRequest& request_;
};

/// The rows of a column whose values may not fit, found without printing them.
class Doubts {
 public:
  Doubts(const Column& column, Type type, std::size_t width, bool checks_all_text) {
    // The widest bounds are not needed, as a row in doubt is only printed.
    constexpr std::size_t kMostDigits = 15;
    const auto limit = [&](std::size_t digits) {
      return static_cast<std::int64_t>(
          decimal::power_of_ten(static_cast<int>(std::min(digits, kMostDigits))));
    };
    const std::int64_t above = limit(width);
    const std::int64_t below = -limit(width - 1);
    switch (column.kind()) {
      case Kind::Int:
        add_unless<std::int64_t>(
            column, [=](std::int64_t value) { return value < above && value > below; });
        break;
      case Kind::Float: add_floats(column, type, width); break;
      case Kind::Decimal:
        add_unless<Decimal>(column,
                            [&, above = limit(width - 1),
                             below = width < 2 ? 0 : -limit(width - 2)](const Decimal& value) {
                              return value.coefficient() < above && value.coefficient() > below &&
                                     std::cmp_less_equal(value.scale() + 3, width);
                            });
        break;
      case Kind::Date:
        if (width < std::string_view("2024-01-31").size()) add_all(column);
        break;
      case Kind::Bool:
        if (width < std::string_view("false").size()) add_all(column);
        break;
      case Kind::String:
        add_unless<Text>(column, [=](Text text) {
          return !checks_all_text && text.size() <= width &&
                 !has_byte(text, [](SixteenBytes bytes) { return bytes < ' '; });
        });
        break;
      default: add_all(column);
    }
  }

  std::vector<Row> rows;

 private:
  template <class T>
  void add_unless(const Column& column, const auto& fits) {
    const std::span<const T> values = column.values<T>();
    unsigned misfits = 0;
    for (const T& value : values) misfits |= fits(value) ? 0U : 1U;
    if (misfits == 0) return;
    for (Row row = 0; row < values.size(); ++row) {
      if (!fits(values[row])) rows.push_back(row);
    }
  }

  void add_all(const Column& column) {
    rows.resize(column.size());
    std::iota(rows.begin(), rows.end(), Row{0});
  }

  /// A float that is the nearest to a number of few places is printed with no more than those.
  void add_floats(const Column& column, Type type, std::size_t width) {
    if (type.bits != 0) return add_all(column);
    double most = 0;
    bool has_sign = false;
    for (const double value : column.values<double>()) {
      most = std::max(most, std::abs(value));
      has_sign |= std::signbit(value);
    }
    constexpr int kExactDigits = 15;
    int whole = 1;
    while (whole <= kExactDigits && static_cast<double>(decimal::power_of_ten(whole)) <= most)
      ++whole;
    const int room = static_cast<int>(width) - whole - (has_sign ? 1 : 0);
    if (room < 0 || whole > kExactDigits) return add_all(column);
    const auto scale =
        static_cast<double>(decimal::power_of_ten(std::clamp(room - 1, 0, kExactDigits - whole)));
    // Adding this rounds to a whole number.
    constexpr double kRounder = 0x1.8p52;
    add_unless<double>(column, [=](double value) {
      return ((value * scale) + kRounder - kRounder) / scale == value;
    });
  }
};

class FixedWriter final : public Writer {
 public:
  explicit FixedWriter(const WriteRequest& request)
      : request_(request), plan_(plan_record(request)), was_cut_(request.names.size()) {
    for (const RecordPlan::Place& place : plan_.places) in_encoding({&place.field.pad, 1}, request);
  }

  void check(const OutputRows& rows, RowFailures& failures) const override {
    Ruler ruler(request_.options);
    for (const RecordPlan::Place& place : plan_.places) {
      const Column& column = rows.columns[place.column];
      const Type type = request_.types[place.column];
      const Doubts doubts(column, type, place.field.width, !request_.options.encoding.empty());
      for (const Row row : doubts.rows) {
        if (column.is_null(row)) continue;
        const Value value = shown_value(column, row, type);
        std::string text = to_text(value);
        std::string why = is_boxed(value.kind()) ? "a field cannot hold an array or a map"
                                                 : why_unfit(text, place, ruler);
        if (!why.empty())
          failures.add({row, std::move(why), request_.names[place.column], std::move(text)});
      }
    }
    for (Row row = 0; row < rows.extras.size(); ++row) {
      for_each_extra_name(rows.extras[row], [&](std::string_view name) {
        if (std::ranges::contains(request_.skipped_extras, name)) return;
        failures.add(
            {row,
             formatted("it has the undeclared column `{}`, which has no field; give that a `width` "
                       "in the Sink's "
                       "`schema`, `exclude` it, or set `on_unmapped: {{mode: drop}}` on its Source",
                       printable(name))});
      });
    }
  }

  std::vector<Diagnostic> warnings() const override {
    std::vector<Diagnostic> all;
    for (std::size_t i = 0; i < was_cut_.size(); ++i) {
      if (!was_cut_[i]) continue;
      all.push_back(
          Diagnostic::warning("W660", formatted("`{}` cut values of `{}` to their field's width",
                                                request_.sink.text, printable(request_.names[i])))
              .at(request_.sink.span));
    }
    return all;
  }

  std::unique_ptr<RowBuffer> new_buffer() const override {
    return std::make_unique<FixedRows>(request_, plan_);
  }
  std::unique_ptr<FileWriter> new_file(bool /*with_header*/) override {
    return std::make_unique<FixedFile>(request_);
  }

 private:
  std::string why_unfit(std::string_view text, const RecordPlan::Place& place, Ruler& ruler) const {
    if (!request_.options.line_end().empty() &&
        text.find_first_of("\r\n") != std::string_view::npos)
      return "it holds a line end, which would end its record";
    if (!ruler.can_encode(text)) return why_unencodable(request_.options);
    const std::size_t length = ruler.length_of(text);
    if (length <= place.field.width) return {};
    if (place.field.truncation == Truncation::Warn) was_cut_[place.column] = true;
    if (place.field.truncation != Truncation::Error) return {};
    return formatted("it is {} long, and its field {}; widen that, or {}", length,
                     place.field.width,
                     place.is_number ? "round it, as a decimal's `scale` does"
                                     : "to cut it, set `truncation` to `warn` or `silent`");
  }

  const WriteRequest& request_;
  RecordPlan plan_;
  mutable std::vector<std::atomic<bool>> was_cut_;
};

}  // namespace

std::unique_ptr<Writer> FixedWidthFormat::make_writer(const WriteRequest& request) const {
  return std::make_unique<FixedWriter>(request);
}

std::unique_ptr<PartJoiner> FixedWidthFormat::join_parts(const WriteRequest& request) const {
  return request.options.include_bom ? nullptr : std::make_unique<PartJoiner>();
}

}  // namespace headrace::fixed_width
