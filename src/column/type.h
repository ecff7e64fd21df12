// The types of CXL values, and how each is held in a column.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace headrace {

/// What an expression can do with a value. A `Type` says the rest.
enum class Kind : std::uint8_t {
  Null,
  Bool,
  Int,
  Float,
  Decimal,
  Date,
  DateTime,
  Time,      ///< Held as an int: nanoseconds since midnight.
  Duration,  ///< Held as an int: nanoseconds.
  Uuid,      ///< Held as text of 16 bytes.
  Binary,    ///< Held as text that need not be UTF-8.
  String,
  Array,
  Map,  ///< Also a struct.
  Any,  ///< The only kind whose values differ in kind from row to row.
};

enum class TimeUnit : std::uint8_t { Unknown, Seconds, Millis, Micros, Nanos };

/// Stands for the name of a time zone, the same in every process. See `zone.h`.
enum class Zone : std::uint32_t { None, Utc };  // NOLINT(performance-enum-size): others are hashes.

/// How a typed file marks a string or a binary. For `Json` on a nested type, see `inferred_type.h`.
enum class Annotation : std::uint8_t { None, Dictionary, Json, Enum, Bson };

struct Member;

/// A column's values are those of its kind, whatever the rest says: an `int8` is held in 64 bits,
/// and a `float32` as the double that equals it. The rest is a promise about those values, and says
/// how they are printed and stored. So it stays only with values that are copied or picked, and
/// what is computed from them gets a type of its own.
///
/// Copies are cheap, as lists of members are interned.
struct Type {
  static constexpr std::int8_t kUnknownScale = -1;

  Kind kind = Kind::Null;
  bool nullable = false;
  /// For a decimal: the places with which it is stored. Only a product of wide decimals may have
  /// more, and is rounded when it is stored.
  std::int8_t scale = kUnknownScale;
  /// For a decimal: the most digits at that scale, or 0 if that is not known.
  std::uint8_t precision = 0;
  /// For an int or a float: 8, 16 or 32, or 0 for the full 64.
  std::uint8_t bits = 0;
  /// For an int of fewer than 64 bits. On a decimal it marks `kUint64`.
  bool is_unsigned = false;
  /// For a date_time, a time or a duration.
  TimeUnit unit = TimeUnit::Unknown;
  Annotation annotation = Annotation::None;
  /// For a date_time. For a time it is `Utc` if a file says that it is in UTC.
  Zone zone = Zone::None;
  /// For a binary or a list: the size of every value, or 0 if they differ.
  std::uint32_t length = 0;
  /// Whether a map with members is a struct.
  bool is_struct = false;
  /// For a date_time without a zone: it is known to be in UTC, as `now` is.
  bool is_utc = false;
  /// It came out of an array or a map, so CXL takes it as `any` where its kind does not fit.
  bool is_lenient = false;
  /// Null for a scalar, and for an array or a map that may hold anything.
  const std::vector<Member>* interned_members = nullptr;

  constexpr Type or_null() const { return with_nulls(true); }
  constexpr Type with_nulls(bool may_be_null) const {
    Type type = *this;
    type.nullable = may_be_null;
    return type;
  }

  bool has_members() const { return interned_members != nullptr; }
  /// A list's `element`, a map's `key` and `value`, or a struct's fields.
  std::span<const Member> members() const;
  /// Of a list's elements or a map's values. It is `any` if the type has no members.
  Type element() const;
  /// Of the value under that key in a map or struct. It is `any` if the type does not say.
  Type entry(std::string_view key) const;

  bool operator==(const Type&) const = default;
};

/// A part of a nested type.
struct Member {
  std::string name;
  Type type;
  bool operator==(const Member&) const = default;
};

/// No int holds its upper half, so it is a decimal.
inline constexpr Type kUint64{
    .kind = Kind::Decimal, .scale = 0, .precision = 20, .is_unsigned = true};

// Each is nullable, and so are all members but a map's key. Thread-safe.
Type list_of(Type element);
/// The key is a scalar. A map as a `Value` has the key's text.
Type map_of(Type key, Type value);
/// The names are distinct.
Type struct_of(std::vector<Member> fields);
/// The same sort of nested type, with other members.
Type with_members(Type type, std::vector<Member> members);

constexpr bool is_numeric(Kind kind) { return kind >= Kind::Int && kind <= Kind::Decimal; }
/// The kinds that have a `TimeUnit`.
constexpr bool is_time_or_span(Kind kind) {
  return kind >= Kind::DateTime && kind <= Kind::Duration;
}
/// Whether it is held as an int or as text, but is no int or string.
constexpr bool shares_layout(Kind kind) { return kind >= Kind::Time && kind <= Kind::Binary; }
/// Whether columns of this kind hold `Text`.
constexpr bool holds_text(Kind kind) { return kind >= Kind::Uuid && kind <= Kind::String; }
/// Whether columns of this kind can be read as `Value`s. A nested column makes them on demand.
constexpr bool is_boxed(Kind kind) { return kind >= Kind::Array; }

/// The nanoseconds in a tick. An unknown unit counts as microseconds.
constexpr std::int64_t nanos_per_tick(TimeUnit unit) {
  constexpr std::int64_t kNanos[] = {1'000, 1'000'000'000, 1'000'000, 1'000, 1};
  return kNanos[static_cast<std::size_t>(unit)];
}

/// As a schema spells it: "int", "date_time", "nullable(int)".
std::string_view kind_name(Kind kind);
std::string type_name(Type type);
std::optional<Kind> kind_named(std::string_view name);
/// With all that it says but for nulls: "uint8", "decimal(12, 2)", "list(date_time(ms, UTC))".
std::string describe(Type type);

/// Whether some float equals this int, so that converting it loses nothing.
constexpr bool is_exact_float(std::int64_t number) {
  constexpr std::int64_t kAlwaysExact = std::int64_t{1} << 53;
  if (number >= -kAlwaysExact && number <= kAlwaysExact) return true;
  const auto nearest = static_cast<double>(number);
  return nearest < 0x1p63 && static_cast<std::int64_t>(nearest) == number;
}

using Int128 = __int128;
using UInt128 = unsigned __int128;

/// coefficient / 10^scale, with at most 38 digits. The scale belongs to the value and shows in its
/// text, but plays no part in comparisons.
class Decimal {
 public:
  static constexpr int kMaxDigits = 38;

  Decimal() = default;
  constexpr Decimal(Int128 coefficient, int scale)
      : low_(static_cast<std::uint64_t>(coefficient)),
        high_(static_cast<std::int64_t>(coefficient >> 64)),
        scale_(scale) {}

  constexpr Int128 coefficient() const { return (Int128{high_} << 64) | low_; }
  constexpr int scale() const { return static_cast<int>(scale_); }

  friend std::weak_ordering operator<=>(const Decimal& a, const Decimal& b) {
    return a.scale_ == b.scale_ ? a.coefficient() <=> b.coefficient() : compare_rescaled(a, b);
  }
  friend bool operator==(const Decimal& a, const Decimal& b) { return std::is_eq(a <=> b); }

 private:
  static std::strong_ordering compare_rescaled(const Decimal& a, const Decimal& b);

  // Whole words, so that the bytes of a column hold no padding.
  std::uint64_t low_;
  std::int64_t high_;
  std::int64_t scale_;
};

struct Date {
  std::int32_t days;  ///< Since 1970-01-01.
  auto operator<=>(const Date&) const = default;
};

/// A time on a clock, or with a zone an instant. The zone belongs to the value and shows in its
/// text, but plays no part in comparisons.
struct DateTime {
  DateTime() = default;
  constexpr DateTime(std::int64_t whole, std::int64_t fraction, Zone in_zone = Zone::None)
      : seconds(whole), nanos(static_cast<std::int32_t>(fraction)), zone(in_zone) {}

  friend constexpr std::strong_ordering operator<=>(DateTime a, DateTime b) {
    return a.seconds != b.seconds ? a.seconds <=> b.seconds : a.nanos <=> b.nanos;
  }
  friend constexpr bool operator==(DateTime a, DateTime b) {
    return a.seconds == b.seconds && a.nanos == b.nanos;
  }

  std::int64_t seconds;  ///< Since 1970-01-01T00:00:00, in UTC if there is a zone.
  std::int32_t nanos;    ///< 0 to 999,999,999.
  Zone zone;
};

inline constexpr std::size_t kUuidBytes = 16;

/// UTF-8 in a column. `kPadding` bytes past its end can be read, even when it is empty: it points
/// into a Buffer or a TextArena, or is `kEmptyText`.
using Text = std::string_view;
extern const Text kEmptyText;

}  // namespace headrace
