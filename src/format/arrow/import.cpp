#include "format/arrow/import.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <limits>
#include <utility>

#include "base/diagnostic.h"
#include "base/utf8.h"
#include "column/calendar.h"
#include "column/decimal.h"
#include "column/narrow_floats.h"
#include "column/nested.h"
#include "format/encoding.h"

namespace headrace::arrow_c {
namespace {

constexpr const char* kOutsideCalendar = "it lies outside the years 0 to 9999";

/// The number that ends a format, as in "+w:3".
std::size_t last_number(std::string_view format) {
  std::size_t number = 0;
  format.remove_prefix(format.find_last_of(":,") + 1);
  std::from_chars(format.data(), format.data() + format.size(), number);
  return number;
}

std::int64_t floor_divide(std::int64_t value, std::int64_t by) {
  return (value / by) - (value % by < 0 ? 1 : 0);
}

/// Calls `use(std::type_identity<T>)`. Both kinds of 64 bits count as signed.
void with_int_type(char format, auto use) {
  switch (format) {
    case 'c': return use(std::type_identity<std::int8_t>());
    case 'C': return use(std::type_identity<std::uint8_t>());
    case 's': return use(std::type_identity<std::int16_t>());
    case 'S': return use(std::type_identity<std::uint16_t>());
    case 'i': return use(std::type_identity<std::int32_t>());
    case 'I': return use(std::type_identity<std::uint32_t>());
    default: use(std::type_identity<std::int64_t>());
  }
}

/// A run of an array's rows, on their way into a column.
class Importer {
 public:
  /// `schema` is that of the values, even if the array holds their indices.
  Importer(const ArrayRows& rows, const ArrowSchema& schema, RowFailures& failures)
      : schema_(schema),
        format_(schema.format),
        type_(rows.type),
        array_(rows.array),
        start_(static_cast<std::size_t>(rows.array.offset) + rows.first),
        count_(rows.count),
        failures_(failures),
        owner_(rows.owner) {}

  Column values() {
    if (type_.kind == Kind::Null || count_ == 0) return nulls_of(type_, count_);
    if (borrow_numbers()) return column_;
    if (type_.has_members()) {
      type_.is_struct ? structs() : lists();
      return column_;
    }
    begin(type_.kind);
    switch (type_.kind) {
      case Kind::Bool: bits(1, 0, column_.mutable_values<std::uint8_t>().data()); break;
      case Kind::Int:
        with_int_type(format_[0], [&]<class T>(std::type_identity<T>) { copy<T, std::int64_t>(); });
        break;
      case Kind::Float: floats(); break;
      case Kind::Decimal: decimals(); break;
      case Kind::Date: dates(); break;
      case Kind::DateTime: date_times(); break;
      case Kind::Time:
      case Kind::Duration: nanoseconds(); break;
      default: texts();
    }
    return column_;
  }

  Encoded dictionary(char index_format) {
    const auto size = static_cast<std::size_t>(array_.dictionary->length);
    if (size == 0 || count_ == 0) return {nulls_of(type_, count_)};
    begin(Kind::Bool);
    std::vector<Row> rows(count_);
    with_int_type(index_format,
                  [&]<class T>(std::type_identity<T>) { read_indices<T>(size, rows); });
    RowFailures faults;
    Column words = size <= count_ ? words_at(0, size, faults) : used_words(rows, faults);
    if (column_.null_mask() != nullptr) {
      for (Row row = 0; row < count_; ++row) {
        if (column_.is_null(row)) rows[row] = static_cast<Row>(words.size());
      }
      words = concat(std::array{words, nulls_of(type_, 1)});
    }
    for (const RowFailure& fault : faults.all()) {
      for (Row row = 0; row < count_; ++row) {
        if (rows[row] == fault.row)
          failures_.add({.row = row, .message = fault.message, .value = fault.value});
      }
    }
    return {words, std::make_shared<const std::vector<Row>>(std::move(rows))};
  }

 private:
  void begin(Kind kind) {
    column_ = Column::allocate(kind, count_);
    read_nulls();
  }

  void read_nulls() {
    if (array_.null_count != 0 && array_.buffers[0] != nullptr)
      bits(0, 1, column_.mutable_null_mask());
  }

  /// The end of the array, as an index into its buffers.
  std::size_t array_end() const { return static_cast<std::size_t>(array_.offset + array_.length); }

  /// Kernels read past the end of a column, so the last rows of an array are never borrowed.
  bool borrow_numbers() {
    constexpr std::size_t kWidth = 8;
    if (!owner_ || (format_ != "l" && format_ != "g")) return false;
    const char* const values = static_cast<const char*>(array_.buffers[1]) + (start_ * kWidth);
    if (reinterpret_cast<std::uintptr_t>(values) % kWidth != 0) return false;
    if ((array_end() - start_ - count_) * kWidth < kPadding) return false;
    column_ = Column::borrow(type_.kind, values, count_, owner_);
    read_nulls();
    return true;
  }

  /// `following` bytes of the same buffer come after `text`.
  Text held(Text text, std::size_t following) {
    if (!owner_ || following < kPadding) return column_.arena().copy(text);
    column_.keep_alive(owner_);
    return text;
  }

  void bits(int buffer, std::uint8_t flip, std::uint8_t* out) const {
    const auto* const packed = static_cast<const std::uint8_t*>(array_.buffers[buffer]);
    for (std::size_t row = 0, end = count_, bit = start_; row < end; ++row, ++bit) {
      out[row] = ((packed[bit / 8] >> (bit % 8)) & 1U) ^ flip;
    }
  }

  /// A mapped file need not align its values.
  template <class T>
  static T load(const void* buffer, std::size_t index, std::size_t width = sizeof(T)) {
    T value{};
    std::memcpy(&value, static_cast<const char*>(buffer) + (index * width), sizeof(T));
    return value;
  }
  template <class T>
  T at(std::size_t row) const {
    return load<T>(array_.buffers[1], start_ + row);
  }

  /// What stands behind a null is no value, and fails nothing.
  void fail(std::size_t row, std::string why, std::string value) {
    if (!column_.is_null(row)) {
      failures_.add({static_cast<Row>(row), std::move(why), {}, std::move(value)});
    }
    column_.set_null(row);
  }

  template <class From, class To>
  void copy() {
    const char* const in = static_cast<const char*>(array_.buffers[1]) + (start_ * sizeof(From));
    const std::span<To> out = column_.mutable_values<To>();
    if constexpr (std::is_same_v<From, To>) {
      std::memcpy(out.data(), in, out.size_bytes());
    } else {
      // NOLINTNEXTLINE(bugprone-signed-char-misuse): the bytes are numbers.
      for (std::size_t row = 0; row < out.size(); ++row) out[row] = load<From>(in, row);
    }
  }

  /// A null's index becomes 0.
  template <class T>
  void read_indices(std::size_t size, std::span<Row> rows) const {
    using Index = std::make_unsigned_t<T>;
    const char* const in = static_cast<const char*>(array_.buffers[1]) + (start_ * sizeof(T));
    const std::uint8_t* const nulls = column_.null_mask();
    Index highest = 0;
    for (std::size_t row = 0; row < rows.size(); ++row) {
      const auto stored = load<Index>(in, row);
      const Index index = nulls != nullptr && nulls[row] != 0 ? 0 : stored;
      highest = std::max(highest, index);
      rows[row] = static_cast<Row>(index);
    }
    if (std::cmp_greater(highest, std::numeric_limits<T>::max()) || highest >= size) {
      Diagnostic::error("E406", "an index lies outside its dictionary").exits(ExitCode::Io).raise();
    }
  }

  void floats() {
    if (type_.bits == 0) return copy<double, double>();
    if (type_.bits == 32) return copy<float, double>();
    for (std::size_t row = 0; double& value : column_.mutable_values<double>())
      value = from_half(at<std::uint16_t>(row++));
  }

  void decimals() {
    constexpr std::size_t kUsualBits = 128;
    const bool names_width = std::ranges::count(format_, ',') == 2;
    const std::size_t width = (names_width ? last_number(format_) : kUsualBits) / 8;
    const Int128 limit = decimal::power_of_ten(Decimal::kMaxDigits);
    const std::span<Decimal> out = column_.mutable_values<Decimal>();
    for (std::size_t row = 0; row < count_; ++row) {
      // In 256 bits, the high half of 38 digits is only their sign.
      const Int128 digits = type_.is_unsigned ? at<std::uint64_t>(row)
                            : width == 4      ? at<std::int32_t>(row)
                            : width == 8 ? at<std::int64_t>(row)
                                         : load<Int128>(array_.buffers[1], start_ + row, width);
      out[row] = Decimal(digits, type_.scale);
      if (digits >= limit || digits <= -limit) fail(row, "it has more than 38 digits", {});
    }
  }

  void dates() {
    constexpr std::int64_t kMillisPerDay = kSecondsPerDay * 1000;
    const bool in_days = format_ == "tdD";
    if (in_days) {
      copy<Date, Date>();
      unsigned outside = 0;
      for (const Date date : column_.values<Date>()) {
        outside |= static_cast<unsigned>(date.days < kFirstDate.days) |
                   static_cast<unsigned>(date.days > kLastDate.days);
      }
      if (outside == 0) return;
    }
    for (std::size_t row = 0; row < count_; ++row) {
      const std::int64_t days =
          in_days ? at<std::int32_t>(row) : floor_divide(at<std::int64_t>(row), kMillisPerDay);
      column_.mutable_values<Date>()[row] = {static_cast<std::int32_t>(days)};
      if (days < kFirstDate.days || days > kLastDate.days) {
        fail(row, kOutsideCalendar, formatted("{} days after 1970", days));
      }
    }
  }

  void date_times() {
    const std::int64_t tick = nanos_per_tick(type_.unit);
    const std::int64_t ticks = kNanosPerSecond / tick;
    const std::span<DateTime> out = column_.mutable_values<DateTime>();
    for (std::size_t row = 0; row < count_; ++row) {
      const auto value = at<std::int64_t>(row);
      const std::int64_t seconds = floor_divide(value, ticks);
      const std::int64_t rest = value % ticks;
      out[row] = {seconds, (rest < 0 ? rest + ticks : rest) * tick, type_.zone};
      if (seconds < midnight(kFirstDate).seconds ||
          seconds >= midnight(kLastDate).seconds + kSecondsPerDay) {
        fail(row, kOutsideCalendar, formatted("{} seconds after 1970", seconds));
      }
    }
  }

  void nanoseconds() {
    const bool is_time = type_.kind == Kind::Time;
    is_time&& type_.unit <= TimeUnit::Millis ? copy<std::int32_t, std::int64_t>()
                                             : copy<std::int64_t, std::int64_t>();
    const std::int64_t tick = nanos_per_tick(type_.unit);
    const std::span<std::int64_t> out = column_.mutable_values<std::int64_t>();
    for (std::size_t row = 0; row < count_; ++row) {
      const std::int64_t ticks = out[row];
      const bool overflows = __builtin_mul_overflow(ticks, tick, &out[row]);
      if (overflows || (is_time && (ticks < 0 || out[row] >= kSecondsPerDay * kNanosPerSecond))) {
        fail(row, is_time ? "it is no time of day" : "it is longer than 292 years",
             std::to_string(ticks));
      }
    }
  }

  void fixed_bytes() {
    const std::size_t width = last_number(format_);
    const Text all =
        width == 0
            ? kEmptyText
            : held({static_cast<const char*>(array_.buffers[1]) + (start_ * width), count_ * width},
                   (array_end() - start_ - count_) * width);
    for (std::size_t row = 0; Text& bytes : column_.mutable_values<Text>())
      bytes = all.substr(row++ * width, width);
  }

  void texts() {
    if (format_[0] == 'w') return fixed_bytes();
    const bool all_valid = format_[0] == 'v'                  ? viewed_strings()
                           : format_ == "u" || format_ == "z" ? packed_strings<std::int32_t>()
                                                              : packed_strings<std::int64_t>();
    for (std::size_t row = 0; type_.kind == Kind::String && !all_valid && row < count_; ++row) {
      const Text text = column_.values<Text>()[row];
      if (!is_utf8(text)) fail(row, "it is not UTF-8", with_bad_bytes_escaped(text));
    }
  }

  /// Both return whether all the text is known to be UTF-8.
  template <class Offset>
  bool packed_strings() {
    const auto base = static_cast<std::size_t>(at<Offset>(0));
    const std::size_t size = static_cast<std::size_t>(at<Offset>(count_)) - base;
    const auto end = static_cast<std::size_t>(at<Offset>(array_end() - start_));
    const Text all = size == 0 ? kEmptyText
                               : held({static_cast<const char*>(array_.buffers[2]) + base, size},
                                      end - base - size);
    const std::span<Text> out = column_.mutable_values<Text>();
    bool splits_character = false;
    for (std::size_t row = 0, from = 0; row < out.size(); ++row) {
      const std::size_t to = static_cast<std::size_t>(at<Offset>(row + 1)) - base;
      out[row] = {all.data() + from, to - from};
      splits_character |= from < size && continues_character(all[from]);
      from = to;
    }
    return type_.kind == Kind::String && !splits_character && is_utf8(all);
  }

  bool viewed_strings() {
    struct View {
      std::int32_t size;
      char prefix[4];
      std::int32_t buffer;
      std::int32_t offset;
    };
    constexpr std::int32_t kMaxInline = 12;
    const auto* const views = static_cast<const char*>(array_.buffers[1]) + (start_ * sizeof(View));
    const std::span<Text> out = column_.mutable_values<Text>();
    TextArena& arena = column_.arena();
    for (std::size_t row = 0; row < count_; ++row) {
      const View view = column_.is_null(row) ? View{} : at<View>(row);
      const char* const bytes =
          view.size <= kMaxInline
              ? views + (row * sizeof(View)) + offsetof(View, prefix)
              : static_cast<const char*>(array_.buffers[2 + view.buffer]) + view.offset;
      out[row] = arena.copy({bytes, static_cast<std::size_t>(view.size)});
    }
    return false;
  }

  Column words_at(std::size_t first, std::size_t count, RowFailures& faults) const {
    return import_column({schema_, type_, *array_.dictionary, first, count}, faults);
  }

  /// Of a large dictionary, only the words at `rows`, which then index the result.
  Column used_words(std::vector<Row>& rows, RowFailures& faults) const {
    std::vector<Row> used = rows;
    std::ranges::sort(used);
    used.erase(std::ranges::unique(used).begin(), used.end());
    std::vector<Column> runs;
    for (std::size_t first = 0, end = 1; first < used.size(); first = end++) {
      while (end < used.size() && used[end] == used[end - 1] + 1) ++end;
      RowFailures own;
      runs.push_back(words_at(used[first], end - first, own));
      for (RowFailure& fault : own.all()) {
        fault.row += static_cast<Row>(first);
        faults.add(std::move(fault));
      }
    }
    for (Row& row : rows)
      row = static_cast<Row>(std::ranges::lower_bound(used, row) - used.begin());
    return concat(runs);
  }

  /// Those rows of each child of an array of structs, or of the one child of an array of lists.
  std::vector<Column> members(const ArrowSchema& schema, const ArrowArray& array, std::size_t first,
                              std::size_t count, RowFailures& faults) const {
    std::vector<Column> children;
    for (const Member& member : type_.members()) {
      const std::size_t i = children.size();
      children.push_back(import_column(
          {*schema.children[i], member.type, *array.children[i], first, count, owner_}, faults));
    }
    return children;
  }

  void structs() {
    RowFailures faults;
    column_ = structs_of(type_, count_, members(schema_, array_, start_, count_, faults));
    read_nulls();
    for (const RowFailure& fault : faults.all()) fail(fault.row, fault.message, fault.value);
  }

  /// Where each row's elements start, and where the last one's end.
  std::vector<std::size_t> element_offsets() const {
    const std::size_t width = format_.starts_with("+w") ? last_number(format_) : 0;
    std::vector<std::size_t> offsets(count_ + 1);
    for (std::size_t row = 0; row <= count_; ++row) {
      switch (format_[1]) {
        case 'w': offsets[row] = (start_ + row) * width; break;
        case 'L': offsets[row] = at<std::int64_t>(row); break;
        default: offsets[row] = at<std::int32_t>(row);
      }
    }
    return offsets;
  }

  /// A map is a list of entries.
  void lists() {
    const std::vector<std::size_t> offsets = element_offsets();
    const std::size_t base = offsets.front();
    const std::size_t size = offsets.back() - base;
    RowFailures faults;
    const ArrowArray& entries = *array_.children[0];
    column_ = Column::nested(
        type_, count_,
        type_.kind == Kind::Map
            ? members(*schema_.children[0], entries, entries.offset + base, size, faults)
            : members(schema_, array_, base, size, faults));
    read_nulls();
    for (std::size_t row = 0; ChildRows& range : column_.mutable_values<ChildRows>()) {
      if (!column_.is_null(row)) {
        range = {static_cast<Row>(offsets[row] - base),
                 static_cast<Row>(offsets[row + 1] - offsets[row])};
      }
      ++row;
    }
    for (const RowFailure& fault : faults.all()) {
      const auto after = std::ranges::upper_bound(offsets, base + fault.row);
      fail(after - offsets.begin() - 1, fault.message, fault.value);
    }
    if (type_.kind != Kind::Map) return;
    RowFailures of_keys;
    check_keys(column_, of_keys);
    for (const RowFailure& fault : of_keys.all()) fail(fault.row, fault.message, fault.value);
  }

  const ArrowSchema& schema_;
  std::string_view format_;
  Type type_;
  const ArrowArray& array_;
  std::size_t start_;  // In the array's buffers.
  std::size_t count_;
  RowFailures& failures_;
  std::shared_ptr<const void> owner_;
  Column column_;
};

}  // namespace

Column import_column(const ArrayRows& rows, RowFailures& failures) {
  return import_encoded(rows, failures).flat();
}

Encoded import_encoded(const ArrayRows& rows, RowFailures& failures) {
  const ArrowSchema& schema = rows.schema;
  if (schema.dictionary == nullptr) return {Importer(rows, schema, failures).values()};
  return Importer(rows, *schema.dictionary, failures).dictionary(schema.format[0]);
}

}  // namespace headrace::arrow_c
