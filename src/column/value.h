// One value of any kind. Scalar columns never hold these; literals, arrays, maps and `any` do.
#pragma once

#include <compare>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "column/type.h"

namespace headrace {

class Value {
 public:
  using Array = std::vector<Value>;
  /// In insertion order. Keys are unique.
  using Map = std::vector<std::pair<std::string, Value>>;

  Value();
  explicit Value(bool value);
  explicit Value(std::int64_t value);
  explicit Value(double value);
  explicit Value(Decimal value);
  explicit Value(Date value);
  explicit Value(DateTime value);
  explicit Value(std::string value);
  explicit Value(std::string_view value);
  explicit Value(const char* value);
  explicit Value(Array items);
  explicit Value(Map entries);

  // Out of line, so that each user does not compile the variant's.
  Value(const Value& other);
  Value(Value&& other) noexcept;
  Value& operator=(const Value& other);
  Value& operator=(Value&& other) noexcept;
  ~Value();

  /// Never `Any`.
  Kind kind() const { return static_cast<Kind>(data_.index()); }
  bool is_null() const { return kind() == Kind::Null; }

  /// T is bool, int64_t, double, Decimal, Date, DateTime or std::string, and must match the kind.
  template <class T>
  const T& as() const {
    return std::get<T>(data_);
  }
  const Array& array() const { return *as<std::shared_ptr<const Array>>(); }
  const Map& map() const { return *as<std::shared_ptr<const Map>>(); }
  /// The entry of a map, if it has one.
  const Value* find(std::string_view key) const;

  /// Memory held beyond the object itself.
  std::size_t heap_bytes() const;

 private:
  std::variant<std::monostate, bool, std::int64_t, double, Decimal, Date, DateTime, std::string,
               std::shared_ptr<const Array>, std::shared_ptr<const Map>>
      data_;
};

/// The total order behind sorting and grouping, not CXL's `<`. Numbers of any kind compare by
/// value, with NaN above all; other kinds that differ follow `Kind`.
std::weak_ordering compare(const Value& a, const Value& b);

/// The same order for floats: -0 equals 0, and NaN is one value above all others.
inline std::weak_ordering compare(double a, double b) {
  if (a < b) return std::weak_ordering::less;
  if (a > b) return std::weak_ordering::greater;
  return __builtin_isnan(a) <=> __builtin_isnan(b);
}

}  // namespace headrace
