// The types of CXL values, and how each is held in a column.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace headrace {

enum class Kind : std::uint8_t {
  Null,
  Bool,
  Int,
  Float,
  Decimal,
  Date,
  DateTime,
  String,
  Array,
  Map,
  Any,  ///< The only kind whose values differ in kind from row to row.
};

struct Type {
  static constexpr std::int8_t kUnknownScale = -1;

  Kind kind = Kind::Null;
  bool nullable = false;
  /// For a decimal: no value has more digits than this after the point.
  std::int8_t scale = kUnknownScale;

  Type or_null() const { return {kind, true, scale}; }
  bool operator==(const Type&) const = default;
};

constexpr bool is_numeric(Kind kind) { return kind >= Kind::Int && kind <= Kind::Decimal; }
/// Whether columns of this kind hold `Value`s.
constexpr bool is_boxed(Kind kind) { return kind >= Kind::Array; }

/// As a schema spells it: "int", "date_time", "nullable(int)".
std::string_view kind_name(Kind kind);
std::string type_name(Type type);
std::optional<Kind> kind_named(std::string_view name);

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

/// A time without a zone.
struct DateTime {
  std::int64_t seconds;  ///< Since 1970-01-01T00:00:00.
  std::int64_t nanos;    ///< 0 to 999,999,999.
  auto operator<=>(const DateTime&) const = default;
};

/// UTF-8 in a column. `kPadding` bytes past its end can be read, even when it is empty: it points
/// into a Buffer or a TextArena, or is `kEmptyText`.
using Text = std::string_view;
extern const Text kEmptyText;

}  // namespace headrace
