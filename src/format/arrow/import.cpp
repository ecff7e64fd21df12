#include "format/arrow/import.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <limits>
#include <utility>

#include "base/diagnostic.h"
#include "column/calendar.h"
#include "column/decimal.h"
#include "format/arrow/types.h"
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
  Importer(const StoredType& type, const ArrowArray& array, std::size_t first, std::size_t count,
           RowFailures& failures, std::shared_ptr<const void> owner = {})
      : type_(type),
        array_(array),
        start_(static_cast<std::size_t>(array.offset) + first),
        count_(count),
        failures_(failures),
        owner_(std::move(owner)) {}

  Column values() {
    if (type_.kind == Kind::Null || count_ == 0) return Column::nulls(type_.kind, count_);
    if (borrow_numbers()) return column_;
    begin(type_.kind);
    switch (type_.kind) {
      case Kind::Bool: bits(1, 0, column_.mutable_values<std::uint8_t>().data()); break;
      case Kind::Int: ints(type_.format[0]); break;
      case Kind::Float: type_.format == "f" ? copy<float, double>() : copy<double, double>(); break;
      case Kind::Decimal: decimals(); break;
      case Kind::Date: dates(); break;
      case Kind::DateTime: times(); break;
      case Kind::String: strings(); break;
      default: is_struct(type_) ? structs() : lists();
    }
    return column_;
  }

  Column dictionary() {
    const auto size = static_cast<std::size_t>(array_.dictionary->length);
    if (size == 0 || count_ == 0) return Column::nulls(type_.kind, count_);
    begin(Kind::Bool);
    std::vector<Row> rows(count_);
    with_int_type(type_.index_format[0],
                  [&]<class T>(std::type_identity<T>) { read_indices<T>(size, rows); });
    RowFailures faults;
    const Column words = size <= count_
                             ? Importer(type_, *array_.dictionary, 0, size, faults).values()
                             : used_words(rows, faults);
    const Column codes = std::exchange(column_, take(words, rows));
    column_.add_nulls_of(codes);
    for (const RowFailure& fault : faults.all()) {
      for (Row row = 0; row < count_; ++row) {
        if (rows[row] == fault.row && !codes.is_null(row))
          failures_.add({.row = row, .message = fault.message, .value = fault.value});
      }
    }
    return column_;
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
    if (!owner_ || (type_.format != "l" && type_.format != "g")) return false;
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

  void ints(char format) {
    with_int_type(format, [&]<class T>(std::type_identity<T>) { copy<T, std::int64_t>(); });
    for (std::size_t row = 0; format == 'L' && row < count_; ++row) {
      if (at<std::int64_t>(row) >= 0) continue;
      fail(row, "it is too large for an int", std::to_string(at<std::uint64_t>(row)));
    }
  }

  void decimals() {
    constexpr std::size_t kUsualBits = 128;
    const bool names_width = std::ranges::count(type_.format, ',') == 2;
    const std::size_t width = (names_width ? last_number(type_.format) : kUsualBits) / 8;
    const Int128 limit = decimal::power_of_ten(Decimal::kMaxDigits);
    const std::span<Decimal> out = column_.mutable_values<Decimal>();
    for (std::size_t row = 0; row < count_; ++row) {
      // In 256 bits, the high half of 38 digits is only their sign.
      const Int128 digits = width == 4   ? at<std::int32_t>(row)
                            : width == 8 ? at<std::int64_t>(row)
                                         : load<Int128>(array_.buffers[1], start_ + row, width);
      out[row] = Decimal(digits, type_.scale);
      if (digits >= limit || digits <= -limit) fail(row, "it has more than 38 digits", {});
    }
  }

  void dates() {
    constexpr std::int64_t kMillisPerDay = kSecondsPerDay * 1000;
    const bool in_days = type_.format == "tdD";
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

  void times() {
    const std::int64_t ticks = ticks_per_second(type_);
    const std::int64_t nanos_per_tick = kNanosPerSecond / ticks;
    const std::span<DateTime> out = column_.mutable_values<DateTime>();
    for (std::size_t row = 0; row < count_; ++row) {
      const auto value = at<std::int64_t>(row);
      const std::int64_t seconds = floor_divide(value, ticks);
      const std::int64_t rest = value % ticks;
      out[row] = {seconds, (rest < 0 ? rest + ticks : rest) * nanos_per_tick};
      if (seconds < midnight(kFirstDate).seconds ||
          seconds >= midnight(kLastDate).seconds + kSecondsPerDay) {
        fail(row, kOutsideCalendar, formatted("{} seconds after 1970", seconds));
      }
    }
  }

  void strings() {
    const bool all_valid = type_.format == "u"   ? packed_strings<std::int32_t>()
                           : type_.format == "U" ? packed_strings<std::int64_t>()
                                                 : viewed_strings();
    for (std::size_t row = 0; !all_valid && row < count_; ++row) {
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
      splits_character |= from < size && (all[from] & 0xC0) == 0x80;
      from = to;
    }
    return !splits_character && is_utf8(all);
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

  /// Of a large dictionary, only the words at `rows`, which then index the result.
  Column used_words(std::vector<Row>& rows, RowFailures& faults) const {
    std::vector<Row> used = rows;
    std::ranges::sort(used);
    used.erase(std::ranges::unique(used).begin(), used.end());
    std::vector<Column> runs;
    for (std::size_t first = 0, end = 1; first < used.size(); first = end++) {
      while (end < used.size() && used[end] == used[end - 1] + 1) ++end;
      RowFailures own;
      runs.push_back(Importer(type_, *array_.dictionary, used[first], end - first, own).values());
      for (RowFailure& fault : own.all()) {
        fault.row += static_cast<Row>(first);
        faults.add(std::move(fault));
      }
    }
    for (Row& row : rows)
      row = static_cast<Row>(std::ranges::lower_bound(used, row) - used.begin());
    return concat(runs);
  }

  void structs() {
    std::vector<Column> parts;
    parts.reserve(type_.children.size());
    RowFailures faults;
    for (std::size_t i = 0; i < type_.children.size(); ++i) {
      parts.push_back(
          import_column(type_.children[i], *array_.children[i], start_, count_, faults));
    }
    for (std::size_t row = 0; row < count_; ++row) {
      if (column_.is_null(row)) continue;
      Value::Map entries;
      entries.reserve(parts.size());
      for (std::size_t i = 0; i < parts.size(); ++i) {
        entries.emplace_back(type_.children[i].name, parts[i].value(row));
      }
      column_.mutable_values<Value>()[row] = Value(std::move(entries));
    }
    for (const RowFailure& fault : faults.all()) fail(fault.row, fault.message, fault.value);
  }

  /// Where each row's elements start, and where the last one's end.
  std::vector<std::size_t> element_offsets() const {
    const std::size_t width = type_.format.starts_with("+w") ? last_number(type_.format) : 0;
    std::vector<std::size_t> offsets(count_ + 1);
    for (std::size_t row = 0; row <= count_; ++row) {
      switch (type_.format[1]) {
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
    RowFailures faults;
    const Column elements =
        import_column(type_.children[0], *array_.children[0], base, offsets.back() - base, faults);
    for (const RowFailure& fault : faults.all()) {
      const auto after = std::ranges::upper_bound(offsets, base + fault.row);
      fail(after - offsets.begin() - 1, fault.message, fault.value);
    }
    for (std::size_t row = 0; row < count_; ++row) {
      if (column_.is_null(row)) continue;
      Value::Array items;
      items.reserve(offsets[row + 1] - offsets[row]);
      for (std::size_t i = offsets[row]; i < offsets[row + 1]; ++i) {
        items.push_back(elements.value(i - base));
      }
      if (type_.kind == Kind::Map) {
        set_map(row, items);
      } else {
        column_.mutable_values<Value>()[row] = Value(std::move(items));
      }
    }
  }

  void set_map(std::size_t row, const Value::Array& items) {
    Value::Map entries;
    for (const Value& item : items) {
      if (item.is_null() || item.map()[0].second.is_null()) return fail(row, "a key is null", {});
      const auto& key = item.map()[0].second.as<std::string>();
      if (std::ranges::contains(entries, key, &Value::Map::value_type::first)) {
        return fail(row, "the map has a key twice", key);
      }
      entries.emplace_back(key, item.map()[1].second);
    }
    column_.mutable_values<Value>()[row] = Value(std::move(entries));
  }

  const StoredType& type_;
  const ArrowArray& array_;
  std::size_t start_;  // In the array's buffers.
  std::size_t count_;
  RowFailures& failures_;
  std::shared_ptr<const void> owner_;
  Column column_;
};

}  // namespace

Column import_column(const StoredType& type, const ArrowArray& array, std::size_t first,
                     std::size_t count, RowFailures& failures,
                     const std::shared_ptr<const void>& owner) {
  Importer importer(type, array, first, count, failures, owner);
  return type.index_format.empty() ? importer.values() : importer.dictionary();
}

}  // namespace headrace::arrow_c
