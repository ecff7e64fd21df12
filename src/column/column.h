// A vector of values of one kind.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>

#include "base/buffer.h"
#include "column/type.h"
#include "column/value.h"

namespace headrace {

using Row = std::uint32_t;
using Rows = std::span<const Row>;
inline constexpr Row kNoRow = ~Row{0};

/// Calls `function(std::type_identity<T>)` with the type T in which columns of `kind` hold values.
template <class Function>
decltype(auto) visit_kind(Kind kind, Function&& function) {
  switch (kind) {
    case Kind::Null:
    case Kind::Bool: return function(std::type_identity<bool>{});
    case Kind::Int:
    case Kind::Time:
    case Kind::Duration: return function(std::type_identity<std::int64_t>{});
    case Kind::Float: return function(std::type_identity<double>{});
    case Kind::Decimal: return function(std::type_identity<Decimal>{});
    case Kind::Date: return function(std::type_identity<Date>{});
    case Kind::DateTime: return function(std::type_identity<DateTime>{});
    case Kind::Uuid:
    case Kind::Binary:
    case Kind::String: return function(std::type_identity<Text>{});
    default: return function(std::type_identity<Value>{});
  }
}

/// The size of one value in a column of `kind`.
std::size_t value_width(Kind kind);

/// The rows of a nested column's children that make one of its values. A struct has one.
struct ChildRows {
  Row first = 0;
  Row count = 0;
};

/// A shared handle: copies are cheap. Only its maker writes to a column, and only before handing it
/// on; after that any thread may read it.
///
/// A null row still holds a valid value (zero, `kEmptyText`, a null Value, or a leftover), so that
/// kernels can run over every row and look at the mask afterwards.
///
/// A column of arrays or maps is either boxed, or nested: it then has a child for each member of
/// its type, and each row is a range of the children's rows. Both mean the same values, and batches
/// of one stream may differ in this. See `nested.h`.
class Column {
 public:
  Column() = default;

  /// The caller must write every scalar value. Boxed values start as null, but unmasked.
  static Column allocate(Kind kind, std::size_t size);
  static Column nulls(Kind kind, std::size_t size);
  /// Values must be null or of `kind`, unless that is Any.
  static Column constant(Kind kind, const Value& value, std::size_t size);
  static Column of(Kind kind, std::span<const Value> values);
  /// Uses scalar values that `owner` holds, without a copy.
  static Column borrow(Kind kind, const void* values, std::size_t size,
                       std::shared_ptr<const void> owner);
  /// The children have one size. Each row starts empty, and the caller gives it its `ChildRows`.
  static Column nested(Type type, std::size_t size, std::vector<Column> children);

  Kind kind() const { return kind_; }
  std::size_t size() const { return size_; }

  bool is_nested() const { return is_nested_; }
  // Only for a nested column. Ranges may overlap, and need not cover the children.
  const Type& nested_type() const;
  std::span<const Column> children() const;
  std::span<const ChildRows> ranges() const { return values<ChildRows>(); }

  /// T as in `visit_kind`. A nested column boxes all its rows at the first call, which is slow.
  template <class T>
  std::span<const T> values() const {
    if constexpr (std::is_same_v<T, Value>) {
      if (is_nested_) return {boxed_values(), size_};
    }
    return {static_cast<const T*>(values_), size_};
  }
  /// One byte a row, 1 for null. Absent if no row is null; when present it may be all zeros.
  const std::uint8_t* null_mask() const { return nulls_; }
  bool is_null(std::size_t row) const { return nulls_ != nullptr && nulls_[row] != 0; }
  /// Boxes one value: for messages and nested data, not for loops over scalars.
  Value value(std::size_t row) const;

  /// A view of `count` rows, without a copy.
  Column slice(std::size_t first, std::size_t count) const;
  /// The memory that a compact copy holds.
  std::size_t bytes() const;

  // For the column's maker.

  template <class T>
  std::span<T> mutable_values() {
    if constexpr (std::is_same_v<T, Value>) {
      if (is_nested_) become_boxed();
    }
    return {static_cast<T*>(values_), size_};
  }
  /// Starts as all zeros.
  std::uint8_t* mutable_null_mask();
  /// Also writes the row's value.
  void set_null(std::size_t row);
  /// Copies text into the column. `value` is as for `constant`.
  void set(std::size_t row, const Value& value);
  /// Makes null each row that is null in `other`, which has the same size.
  void add_nulls_of(const Column& other);
  /// Room for text that lives as long as the column.
  TextArena& arena();
  /// Keeps alive other memory that the column's text points into.
  void keep_alive(std::shared_ptr<const void> owner);
  void keep_alive(const Column& other);

 private:
  struct Storage;
  struct Nested;

  const Value* boxed_values() const;
  void become_boxed();

  std::shared_ptr<Storage> storage_;
  void* values_ = nullptr;
  std::uint8_t* nulls_ = nullptr;
  std::uint32_t size_ = 0;
  Kind kind_ = Kind::Null;
  bool is_nested_ = false;
};

using Selection = std::shared_ptr<const std::vector<Row>>;

/// A column that may not have been gathered yet. With codes, row `i` is `values[codes[i]]`: the
/// rows that a filter kept, a dictionary, or with a single value a constant. Values that no code
/// names must not fail a row.
struct Encoded {
  Column values;
  Selection codes = nullptr;

  std::size_t size() const { return codes ? codes->size() : values.size(); }
  /// Whether it costs less to work on `values` than on the rows.
  bool is_dictionary() const { return codes && values.size() * 2 <= codes->size(); }
  Column flat() const;
};

/// `value` in each of `size` rows.
Encoded constant_vector(Kind kind, const Value& value, std::size_t size);

/// The given rows, in that sequence; they may repeat. Text and children are shared.
Column take(const Column& column, Rows rows);
/// As `take`, but `kNoRow` gives null.
Column take_or_null(const Column& column, Rows rows);
/// One column after another, at least one and all of one kind. The result owns all it holds, text
/// included, so keeping it pins no read buffer.
Column concat(std::span<const Column> parts);

/// The rows in which a Bool or Null column is true. Null counts as false.
std::vector<Row> true_rows(const Column& condition);
/// The column has a null mask.
std::vector<Row> rows_with_values(const Column& column);

}  // namespace headrace
